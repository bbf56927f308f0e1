"""What CMake, Make and Ninja make of the rule that runs shadergen."""

import re
import time

import pytest

from support import REPOSITORY, run

pytestmark = pytest.mark.posix

# Saves the header once, after the build has read it.
SAVING_COMPILER = """#!/bin/sh
[ "$1" != --version ] && rm "%(root)s/save" 2>/dev/null && echo '#define H 2' > "%(root)s/templates/h.h"
exec glslc "$@"
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(p CXX)
    set(CMAKE_FIND_ROOT_PATH "${CMAKE_SOURCE_DIR}/sysroot")
    set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)
    find_package(shadergen REQUIRED)
    shadergen_add_library(k SOURCES templates SHARDS 0 OPTIONS -I "${CMAKE_BINARY_DIR}")
"""
# The rule as Meson writes it: its target is an output.
NINJA = """
    rule shaders
      command = shadergen build --depfile deps.d --depfile-target $out
      depfile = deps.d
      deps = gcc
      restat = 1
    build generated/shader_registry.cpp: shaders
"""


@pytest.mark.parametrize("tool", ["cmake Ninja", "cmake Unix Makefiles", "make", "ninja"])
def test_a_file_that_is_saved_during_a_build_is_built_by_the_next(project, tool):
    (rule,) = re.findall(r"```make\n(.*?)```", (REPOSITORY / "docs/cpp.md").read_text(), re.S)
    project.write(
        {
            "templates/k.comp": '#version 450\n#include "h.h"\nlayout(local_size_x = H) in;\nvoid main() {}\n',
            "templates/h.h": "#define H 1\n",
            "shadergen.toml": 'compiler = "./cc"',
            "cc": SAVING_COMPILER % {"root": project.root},
            "save": "",
            "CMakeLists.txt": CMAKE,
            "Makefile": rule,
            "build.ninja": NINJA,
        }
    )
    build = [tool]
    if tool.startswith("cmake"):
        package = project.run("--cmake-dir").stdout.strip()
        flags = [f"-Dshadergen_DIR={package}", "-DCMAKE_CXX_COMPILER_WORKS=1"]
        run(["cmake", "-B", "build", "-G", tool[6:], *flags], project.root)
        build, project.output = ["cmake", "--build", "build"], project.root / "build/k_generated"

    def ran():
        time.sleep(0.02)  # so that the clock has moved on
        return "1 shader in" in run(build, project.root, env=project.env).stdout

    assert ran() and project.registry().shader("k").local_size[0] == 1
    assert ran() and project.registry().shader("k").local_size[0] == 2
    assert not ran()
    if "Makefiles" not in tool:
        project.run("clean", "-o", project.output)
        assert ran() and project.registry().names() == ["k"]
