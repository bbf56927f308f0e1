"""What goes another way on Windows: batch files, crashes, code pages and names of files."""

import json
import os
import sys

import pytest

from support import FILL, MANY, TWO, UNDER_WINE, run, tree

pytestmark = [pytest.mark.windows, pytest.mark.skipif(os.name != "nt", reason="needs Windows")]

COMPILER = """
import ctypes, os, subprocess, sys, time
words = sys.argv[1:]
def crash():
    ctypes.windll.kernel32.ExitProcess(ctypes.c_uint(0xC0000005))
def hang():
    with open(__file__ + ".running", "w"):
        time.sleep(30)
    open(__file__ + ".woke", "w")
if any("k_2" in word for word in words):
    %s
sys.exit(subprocess.call(["glslc", *words]))
"""


@pytest.fixture
def compiler_that(project):
    """Gives the flags for a batch file that runs glslc, but does something else first for k_2."""

    def flags(action):
        project.write(
            {
                "templates/k.glslt": FILL,
                "params/k.yaml": MANY.replace("30", "3"),
                "bin/compiler.py": COMPILER % action,
                "bin/glslc.bat": f'@"{sys.executable}" "%~dp0compiler.py" %*\r\n',
            }
        )
        return "--compiler", "bin/glslc.bat"

    return flags


def test_a_crash_of_the_compiler_is_laid_to_its_shader(project, compiler_that):
    stderr = project.fails(*compiler_that("crash()"))
    assert stderr.count("error:") == 1 and "with V=2: k_2" in stderr
    assert "crashed" in stderr and "0xC0000005" in stderr


def test_a_crash_of_the_optimizer_costs_only_the_optimization(project, compiler_that):
    flags = compiler_that("'-O' in words and crash()")
    (warning,) = project.build(*flags, "-O", "performance")["diagnostics"]
    assert "unoptimized" in warning["message"] and "k_2" in warning["notes"][-1]


def test_a_hang_of_the_compiler_is_laid_to_its_shader(project, compiler_that):
    project.write({"shadergen.toml": "[limits]\ncompile_seconds = 5\n"})
    stderr = project.fails(*compiler_that("hang()"), "--only", "k_2")
    assert "did not finish within 5 s" in stderr and "k_2" in stderr
    # What the batch file started is ended too: Windows would not remove a file that it has open.
    (project.root / "bin/compiler.py.running").unlink(missing_ok=True)
    assert not (project.root / "bin/compiler.py.woke").exists()


def test_an_open_output_fails_the_build_and_nothing_is_lost(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    before = tree(project.output)
    project.replace("templates/k.glslt", "$V", "$V + 1")
    with open(project.output / "spv/k_2.spv", "rb"):
        assert "k_2.spv" in project.fails()
    assert tree(project.output) == before
    project.build()
    project.build("--check")


def test_check_sees_a_damaged_output_with_its_old_time(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    path = project.output / "spv/k_2.spv"
    whole, before = path.read_bytes(), path.stat()
    with open(path, "r+b") as file:
        file.write(b"junk")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "k_2.spv" in project.fails("--check")
    project.build()
    assert path.read_bytes() == whole


def test_a_registry_that_is_in_use_can_be_built_again(project):
    project.write({"templates/k.glslt": FILL}).build("-D", "V=1")
    registry, spirv = project.registry(), (project.output / "spv/k.spv").read_bytes()
    project.build("-D", "V=2")
    assert registry.shader("k").spirv == spirv != project.registry().shader("k").spirv


def test_paths_may_have_backslashes_and_another_case(project):
    project.write(
        {"src/a/k.glslt": '#include "sub\\H.h"\n' + FILL, "inc/sub/h.h": "", "src/k.yaml": TWO}
    )
    assert project.build("SRC", "-I", ".\\inc\\", "-o", "out\\deep")["shaders"] == 2
    manifest = (project.root / "out/deep/manifest.json").read_text(encoding="utf-8")
    assert len(json.loads(manifest)["shaders"]) == 2 and "\\\\" not in manifest
    assert "error" in project.fails("src", "-I", "inc", "-o", "SRC")


@pytest.mark.skipif(not UNDER_WINE, reason="needs a Vulkan device, and Wine has lavapipe")
def test_a_new_project_is_loaded_and_tested(project):
    project.run("init", ".")
    call = "import numpy, shadergen; print(shadergen.load().scale(numpy.ones(2, 'float32'), 3))"
    assert run([sys.executable, "-c", call], project.root, env=project.env).stdout == "[3. 3.]\n"
    assert "1 passed, 0 failed, 0 not tested" in project.run("test").stdout
    project.replace("templates/scale.glslt", " * ", " + ")
    assert "fails scale" in project.run("test", status=1).stderr
