"""Compilers that wait for work, and optimizing as a step of its own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

from shadergen.builder import pipeline
from shadergen.builder.carryover import Carryover
from shadergen.diagnostics import BuildError
from shadergen.inputs.settings import load_settings
from shadergen.model.jobs import Flags
from shadergen.toolchain import optimizer
from shadergen.toolchain.find import find_compiler
from shadergen.toolchain.processes import Processes
from shadergen.toolchain.session import Session
from support import FILL, MANY, alive, tree, wait_for, wrapper

pytestmark = pytest.mark.linux

FLAGS = Flags("comp", "vulkan1.1")
FILES = {
    "templates/k.glslt": '#include "h.h"\n' + FILL.replace("$V", "twice($V)"),
    "templates/h.h": "int twice(int x) { return 2 * x; }\n",
    "params/k.yaml": MANY.replace("30", "4"),
}


class Builds:
    """Builds in this process with one session, as a watcher does."""

    def __init__(self, project, session):
        self.project, self.session = project, session
        self.started = []  # each command, with its process

    def settings(self, **flags):
        return load_settings({"cache_dir": self.project.cache, "jobs": 2, **flags})

    def run(self, **flags):
        self.started.clear()
        carryover = Carryover()
        carryover.session = self.session
        try:
            return pipeline.run(self.settings(**flags), carryover=carryover)
        finally:
            carryover.do_chores()

    def spirv(self):
        return tree(self.project.output / "spv")

    def count(self, word):
        return sum(any(str(each).endswith(word) for each in p.args) for p in self.started)


@pytest.fixture
def builds(project, monkeypatch, tmp_path):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.chdir(project.write(FILES).root)
    watch = Processes._watch
    with closing(Session()) as session:
        builds = Builds(project, session)

        def note(processes, process):
            builds.started.append(process)
            return watch(processes, process)

        monkeypatch.setattr(Processes, "_watch", note)
        yield builds
    assert not os.listdir(tmp_path / "scratch")


@pytest.fixture
def library(builds):
    if not find_compiler(builds.settings(), None).optimizer_library:
        pytest.skip("this glslc has its optimizer built in")


def through_a_wrapper(project, *flags):
    """The result and the code of plain batches, which parse again to optimize."""
    project.write({"bin/glslc": f'#!/bin/sh\nexec {shutil.which("glslc")} "$@"\n'})
    return project.build("--compiler", "bin/glslc", *flags), tree(project.output / "spv")


@pytest.mark.parametrize(
    "flags", [(), ("-O", "performance"), ("-O", "size"), ("-g", "-O", "performance")]
)
def test_every_path_gives_the_same_bytes_and_messages(project, flags):
    project.write(FILES).write(
        {
            "templates/own.glslt": "#extension GL_X_y : enable\nvoid main() {}",
            "templates/other.glslt": '#include "w.h"\nvoid main() {}',
            "templates/w.h": "#extension GL_X_z : enable\n",
            "templates/large.glslt": f"// {'x' * 200_000}\n" + FILL.replace("$V", "1"),
        }
    )
    direct, code = project.build(*flags), tree(project.output / "spv")
    wrapped, expected = through_a_wrapper(project, *flags)
    assert code == expected and len(code) == 7
    assert direct["diagnostics"] == wrapped["diagnostics"] and len(direct["diagnostics"]) == 2


def test_one_process_serves_many_builds_even_after_an_error(builds):
    builds.run()
    first = builds.spirv()
    builds.project.write({"templates/h.h": "#error broken\n"})
    with pytest.raises(BuildError, match="broken"):
        builds.run()
    builds.project.write({"templates/h.h": "int twice(int x) { return x + x; }\n"})
    assert builds.run().compiled == 4 and not builds.started
    assert all(code != first[name] for name, code in builds.spirv().items())


def test_warming_up_again_starts_nothing_and_a_dead_process_is_replaced(builds):
    builds.session.warm_up({FLAGS: 1})  # as after a build that found no compiler
    settings = builds.settings()
    builds.session.use(find_compiler(settings, None), settings)
    builds.started.clear()
    builds.session.warm_up({})
    assert not builds.started
    for _ in range(3):
        builds.session.warm_up({FLAGS: 500})
    assert len(builds.started) == 2
    for process in builds.started:
        process.kill()
        process.wait()
    assert builds.run().compiled == 4


def test_another_compiler_ends_the_waiting_ones(builds):
    builds.run()
    (waiting,) = (process for process in builds.started if process.poll() is None)
    wrapper(builds.project, ":")
    assert builds.run(compiler="bin/glslc").compiled == 30
    assert waiting.poll() is not None


def test_a_build_with_nothing_to_do_starts_nothing(builds):
    builds.run()
    builds.session.close()
    assert builds.run().compiled == 0 and not builds.started


def test_a_waiting_compiler_does_not_outlive_a_kill(project, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    script = """
import sys
from shadergen.builder import pipeline
from shadergen.builder.carryover import Carryover
from shadergen.inputs.settings import load_settings
carryover = Carryover()
pipeline.run(load_settings({"optimize": "size"}), carryover=carryover)
print(*(process.pid for process in carryover.session.processes._live), flush=True)
sys.stdin.read()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=project.write(FILES).root,
        env={**project.env, "TMPDIR": str(scratch)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as build:
        pids = build.stdout.readline().split()
        assert pids and all(map(alive, pids))
        build.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(map(alive, pids)) and not os.listdir(scratch))


def test_a_comment_in_a_header_runs_no_optimizer(project):
    log = project.root / "calls"
    flags = (*wrapper(project, f'echo "$*" >> "{log}"'), "-O", "performance")
    project.write(FILES).build(*flags)
    assert " -O " in log.read_text()
    log.unlink()
    project.write({"templates/h.h": "// a comment\n" + FILES["templates/h.h"]})
    assert project.build(*flags)["compiled"] == 4
    assert " -O " not in log.read_text()


def test_equal_plain_code_is_optimized_once(project):
    log = project.root / "calls"
    flags = wrapper(project, f'case "$*" in *" -O "*) echo "$*" >> "{log}";; esac')
    project.write({"templates/k.glslt": "// $V\nvoid main() {}"}).build(*flags)
    assert project.build(*flags, "-O", "performance")["compiled"] == 30
    assert log.read_text().count(".glsl") == 1


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("level", ["performance", "size"])
def test_the_library_is_probed_once_and_then_does_the_optimizing(builds, library, level, debug):
    builds.run(optimize=level, debug=debug)
    builds.session.close()
    builds.project.write({"templates/h.h": "int twice(int x) { return x + x; }\n"})
    builds.run(optimize=level, debug=debug)
    assert builds.count("optimizer_worker.py") and builds.count("-O") == builds.count("-Os") == 0


@pytest.mark.parametrize(
    "fault",
    [
        "os.abort()",
        "time.sleep(600)",
        "return b''",
        "return spirv",  # another optimizer than the compiler's
    ],
)
def test_a_library_that_fails_or_differs_is_passed_over(builds, library, monkeypatch, fault):
    with open(optimizer._WORKER) as file:
        worker = file.read()
    start = "        tools = self._tools\n"
    # All but the last let the probe pass, so that it is the shaders that meet the fault.
    when = "True" if fault == "return spirv" else "b'twice' in spirv"
    faulty = worker.replace(start, f"        import os, time\n        if {when}: {fault}\n{start}")
    assert faulty != worker
    limit = "[limits]\ncompile_seconds = 5\n" if "sleep" in fault else ""
    builds.project.write({"worker.py": faulty, "shadergen.toml": limit})
    monkeypatch.setattr(optimizer, "_WORKER", str(builds.project.root / "worker.py"))
    assert not builds.run(optimize="performance").diagnostics
    code = builds.spirv()
    assert code == through_a_wrapper(builds.project, "-O", "performance")[1]


def test_code_that_the_validator_rejects_stays_unoptimized(project):
    source = """
        #extension GL_EXT_spirv_intrinsics : require
        spirv_instruction(id = 128) float add_as_integers(float a, float b);
        layout(binding = 0) buffer Out { float y[]; };
        void main() { y[0] = add_as_integers(y[1], y[2]); }
    """
    direct = project.write({"templates/k.glslt": source}).build("-O", "performance")
    (warning,) = direct["diagnostics"]
    assert "unoptimized" in warning["message"]
    assert through_a_wrapper(project, "-O", "performance")[0]["diagnostics"] == [warning]
