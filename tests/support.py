"""A scratch project that runs the real command, as a user would."""

import gc
import importlib.util
import io
import itertools
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import forks

REPOSITORY = Path(__file__).parent.parent
UNDER_WINE = os.name == "nt" and "WINEPREFIX" in os.environ
CXX = "g++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -fno-exceptions -fno-rtti".split()
FILL = "layout(binding = 0) buffer Out { float y[]; };\nvoid main() { y[0] = float($V); }\n"
TWO = "k:\n  parameter_names_with_default_values:\n    V: 1\n  parameter_values:\n    - V: 2\n"
MANY = "k: {generate_variant_forall: {V: [RANGE: [1, 30]]}, shader_variants: [NAME: k]}"
CHECK = """#include <cstdio>
#include <cstring>
#include <string_view>
#define CHECK(x) if (!(x)) return std::fprintf(stderr, "line %d: %s\\n", __LINE__, #x), 1
"""
_SECONDS = 600  # for any command
_imports = itertools.count()


def run(command, cwd=None, status=0, **options):
    options |= {"cwd": cwd, "capture_output": True, "text": True, "timeout": _SECONDS}
    return _checked(subprocess.run(list(map(str, command)), **options), status)


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def command(*arguments, status=0):
    """Run shadergen in this process and its working folder, and give all that it prints."""
    from shadergen.cli import main

    printed, before, code = io.StringIO(), sys.argv, 0
    sys.argv = ["shadergen", *arguments]
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            main()
    except SystemExit as end:
        code = end.code or 0
    finally:
        sys.argv = before
        gc.enable()  # a build turns it off
    assert code == status, printed.getvalue()
    return printed.getvalue()


def pinned_folder():
    """Installs the pinned compiler, and gives the folder of its programs."""
    from shadergen.inputs.settings import load_settings
    from shadergen.toolchain.find import find_compiler

    settings = load_settings({"compiler": "pinned", "config": False})
    return Path(find_compiler(settings, print).path).parent


def tree(folder):
    """Every file below a folder, hidden ones too."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    kept = (path for path in paths if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in kept}


def wrapper(project, body, name="bin/glslc"):
    script = (
        f'#!/bin/sh\n[ "$1" = --version ] || {{ {body}\n}}\nexec {shutil.which("glslc")} "$@"\n'
    )
    project.write({name: script, "templates/k.glslt": FILL, "params/k.yaml": MANY})
    return "--compiler", name


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def watching(project, *arguments):
    """Gives a function that waits for a build to print a text, and then for the watcher to rest."""
    command = [sys.executable, "-m", "shadergen", "build", "--watch", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    lines = queue.Queue()

    def expect(text):
        while text not in lines.get(timeout=120):
            pass
        # A new watcher starts with a build, which could take up the next change unprompted.
        with suppress(queue.Empty):
            while True:
                assert "Traceback" not in lines.get(timeout=0.3)

    with subprocess.Popen(command, cwd=project.root, env=project.env, **options) as watcher:
        threading.Thread(target=lambda: list(map(lines.put, watcher.stdout)), daemon=True).start()
        try:
            yield expect
        finally:
            watcher.kill()


@contextmanager
def started_build(project, *arguments):
    """In a process group of its own. It is killed if the test leaves it running."""
    command = [sys.executable, "-m", "shadergen", "build", *arguments]
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": heed_ctrl_c}
    with subprocess.Popen(command, cwd=project.root, env=project.env, **options) as build:
        try:
            yield build
        finally:
            build.kill()


def heed_ctrl_c():
    """For `preexec_fn`: a shell has the jobs that it starts in the background ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def freeze(process):
    """A signal alone is not enough: the process's other threads run on until one has taken it."""
    process.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{process.pid}/task")
    wait_for(lambda: all(_state(thread) in "TZ" for thread in threads.iterdir()))


def alive(pid):
    return _state(Path(f"/proc/{pid}")) != "Z"


def _state(task):
    try:
        return (task / "stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def doc_blocks(page, kind=r"\w+"):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(rf"^```(?:{kind})\n(.*?)^```$", text, re.S | re.M)


def doc_block(page, words):
    """The one code block of a page that has these words."""
    (block,) = (each for each in doc_blocks(page) if words in each)
    return block


def doc_files(page):
    """The code blocks of a page that start with a comment naming their file."""
    named = (re.match(r"(?:#|//|--) ([\w/.]+\.\w+)\n(.*)", b, re.S) for b in doc_blocks(page))
    return {match[1]: match[2] for match in named if match}


class Project:
    def __init__(self, root, cache):
        self.root, self.cache, self.output = root, cache, root / "generated"
        root.mkdir(parents=True, exist_ok=True)

    @property
    def env(self):
        return {**os.environ, "SHADERGEN_CACHE_DIR": str(self.cache)}

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).removeprefix("\n").encode()
            path.write_bytes(content)
            if content.startswith(b"#!"):
                path.chmod(0o755)
        return self

    def run(self, *arguments, status=0, env=None, **options):
        """In a new interpreter only if an option of `subprocess.run` or a variable needs one."""
        arguments, env = list(map(str, arguments)), {**self.env, **(env or {})}
        if not options and (done := forks.run_command(arguments, self.root, env, _SECONDS)):
            return _checked(done, status)
        command = [sys.executable, "-m", "shadergen", *arguments]
        return run(command, self.root, status, env=env, **options)

    def build(self, *arguments, **options):
        """The JSON result of a build that must succeed."""
        return json.loads(self.run("build", "--json", *arguments, **options).stdout)

    def fails(self, *arguments, **options):
        """The stderr of a build that must exit 1."""
        return self.run("build", *arguments, status=1, **options).stderr

    def module(self, name="shader_registry"):
        """The generated package, imported anew."""
        unique = f"generated_{next(_imports)}"
        spec = importlib.util.spec_from_file_location(unique, self.output / name / "__init__.py")
        sys.modules[unique] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[unique])
        return sys.modules[unique]

    def registry(self):
        return self.module().registry

    def glsl(self, shader):
        return (self.output / "glsl" / f"{shader}.glsl").read_text()

    def program(self, source, *flags):
        """Compile C++ with the generated sources, and give the program's path."""
        self.write({"main.cpp": source})
        sources = sorted(self.output.glob("*.cpp"))
        run([*CXX, "-Igenerated", "main.cpp", *sources, "-o", "main", *flags], self.root)
        return self.root / "main"

    def cpp(self, body, *flags, head=""):
        """Run the body of a main() in which CHECK(condition) asserts; give what it prints."""
        source = f'{CHECK}#include "shader_registry.h"\n{head}\nint main() {{\n{body}\n}}\n'
        return run([self.program(source, *flags)]).stdout

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))
        return self


def warnings_of(result):
    return [each["message"] for each in result["diagnostics"] if each["severity"] == "warning"]
