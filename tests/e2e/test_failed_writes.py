"""A command that cannot write one of its files names it, and leaves all as they were."""

import errno
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import shadergen
from shadergen import storage
from shadergen.emit.folder import Folder
from support import FILL, TWO, command, tree

WGSL = "@compute @workgroup_size(%d) fn main() {}\n"


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).root)
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(project.cache))
    monkeypatch.setattr(storage, "_RETRY_PAUSES", (0, 0))
    return project


@contextmanager
def held_open(path):
    """As by another program on Windows. Elsewhere, or with no file yet, only the refusal is made."""
    if os.name == "nt" and path.exists():
        with open(path, "rb"):
            yield
        return

    def replace(source, target, real=os.replace):
        if str(path) in (os.path.abspath(source), os.path.abspath(target)):
            raise PermissionError(errno.EACCES, "Access is denied", source)
        real(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace)
        yield


def state(folder):
    folders = {path for path in folder.rglob("*") if path.is_dir()}
    return folders, {n: (data, (folder / n).stat().st_mtime_ns) for n, data in tree(folder).items()}


def assert_undone(project, name, *arguments):
    before = state(project.root)
    with held_open(project.root / name):
        told = command(*arguments, status=1)
    assert f"{os.path.basename(name)}: error: cannot write the output" in told
    assert state(project.root) == before


@pytest.mark.windows
def test_a_build_with_any_one_file_open(here):
    build = ["build", "--depfile", "deps.d"]
    command(*build)
    edits = {"templates/k.glslt": FILL.replace("$V", "-$V"), "params/k.yaml": TWO.replace("2", "3")}
    here.write({**edits, "templates/new.glslt": "void main() {}", "generated/glsl/k_1.glsl": "x"})
    names = ".shadergen-files manifest.json shader_registry.cpp spv/k_1.spv spv/k_2.spv spv/k_3.spv"
    for name in ("deps.d", *(f"generated/{name}" for name in names.split())):
        assert_undone(here, name, *build)
    command(*build)


@pytest.mark.windows
def test_a_file_that_is_soon_closed_is_replaced(here, monkeypatch):
    command("build")
    here.write({"templates/k.glslt": FILL.replace("$V", "-$V")})
    monkeypatch.setattr(storage, "_RETRY_PAUSES", (0.0123,))
    holder, sleep = held_open(here.output / "spv/k_1.spv"), time.sleep
    holder.__enter__()
    monkeypatch.setattr(
        time, "sleep", lambda s: holder.__exit__(None, None, None) if s == 0.0123 else sleep(s)
    )
    assert "spv/k_1.spv" in shadergen.build().changed


@pytest.mark.windows
def test_clean(here):
    command("build")
    assert_undone(here, "generated/spv/k_2.spv", "clean")


@pytest.mark.windows
def test_init(here):
    assert_undone(here, "new/tests/test_scale.py", "init", "new")


@pytest.mark.windows
def test_gen_wgsl_headers(here):
    generate = ["gen-wgsl-headers", "--validate", "off"]
    here.write({f"runtime/ops/{name}.wgsl": WGSL % 1 for name in "ac"})
    command(*generate)
    here.write({f"runtime/ops/{name}.wgsl": WGSL % 2 for name in "abc"})
    assert_undone(here, "runtime/WebGPUShaderRegistry.cpp", *generate)


@pytest.mark.posix
def test_adopt(here):
    script = "echo '#version 450\nvoid main() {}' | glslc -fshader-stage=comp - -o - | cat"
    assert_undone(here, "shadergen.toml", "adopt", "--", "sh", "-c", script)


def test_a_tuners_folder(here):
    command("init", "demo")
    os.chdir("demo")
    emit = ["tune", "scale", "--emit-cpp", "tuner", "--shape"]
    command(*emit, "x=8")
    edited = (here.root / "demo/tuner/main.cpp").read_bytes() + b"// mine\n"
    here.write({"demo/tuner/main.cpp": edited})
    assert_undone(here, "demo/tuner/main.cpp", *emit, "x=16")
    command(*emit, "x=16")
    assert list(tree("tuner/.shadergen-kept").values()) == [edited]


@pytest.mark.posix
@pytest.mark.parametrize(
    ("arguments", "name"),
    [("report -o page.html", "page.html"), ("init new", "new/"), ("build -o new", "new/")],
)
def test_a_file_that_finds_no_room_is_named(here, arguments, name):
    import resource

    command("build")
    before, size = tree(here.root), 4096 if "build" in arguments else 64
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))  # noqa: E731
    told = here.run(*arguments.split(), status=1, preexec_fn=limit).stderr
    assert told.startswith(name) and os.strerror(errno.EFBIG) in told
    assert tree(here.root) == before


@pytest.mark.windows
@pytest.mark.parametrize("name", ["build", "clean"])
def test_waiting_for_the_lock_is_told(here, name):
    command("build")
    here.write({"templates/k.glslt": f"{FILL}// else there is nothing to wait for\n"})
    other = Folder(here.output, print)
    other.lock()
    arguments = [sys.executable, "-m", "shadergen", name]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert "generated: note: waiting for another shadergen" in waiting.stderr.readline()
        finally:
            other.close()
    assert waiting.returncode == 0


@pytest.mark.windows
def test_damage_with_the_old_mtime_where_ctime_is_the_time_of_creation(here, monkeypatch):
    if os.name != "nt":
        monkeypatch.setattr(storage, "CTIME_SHOWS_CHANGES", False)
        monkeypatch.setattr(storage, "_of_status", lambda status: status.st_mtime_ns)
    command("build")
    assert shadergen.build().changed == ()
    path = here.output / "spv/k_1.spv"
    shutil.copy2(path, "before")
    path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
    shutil.copystat("before", path)
    assert "spv/k_1.spv" in command("build", "--check", status=1)
    assert storage.settled_signature(path, time.time_ns() + 10**10) is None
