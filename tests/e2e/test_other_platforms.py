"""The logic that only Windows, Visual Studio or Xcode would reach."""

import json
import sys

import pytest

from support import run

# click expands arguments where `os.name` is "nt". Only click is told so: pathlib would refuse.
AS_ON_WINDOWS = """
import os, types, click.core
click.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
from shadergen.cli.group import commands as main
main()
"""


def test_arguments_arrive_as_typed_on_windows(project):
    project.write({"templates/k.glslt": "// $TEXT\nvoid main() {}", "notes.txt": ""})
    command = [sys.executable, "-c", AS_ON_WINDOWS, "build", "--json"]
    done = run([*command, "--only", "*", "-D", "TEXT=$NO_COLOR"], project.root, env=project.env)
    assert json.loads(done.stdout)["shaders"] == 1
    assert "// $NO_COLOR\n" in project.glsl("k")


def test_source_folders_can_be_a_pattern_that_no_shell_expanded(project):
    project.write({f"shaders/{name}/{name}.glslt": "void main() {}" for name in "ab"})
    assert project.build("shaders/*")["shaders"] == 2


@pytest.mark.parametrize(
    ("generator", "version", "needed"),
    [
        ("Visual Studio 16 2019", "3.20.6", "3.21"),
        ("Xcode", "3.20.6", "3.21"),
        ("Xcode", "3.21.0", None),
        ("Unix Makefiles", "3.20.0", None),
        ("Ninja", "3.19.8", "3.20"),
    ],
)
def test_cmake_must_have_depfiles_for_the_generator(project, generator, version, needed):
    script = f"""
        set(CMAKE_VERSION {version})
        set(CMAKE_GENERATOR "{generator}")
        include("{project.run("--cmake-dir").stdout.strip()}/shadergen-config.cmake")
    """
    project.write({"try.cmake": script})
    done = run(["cmake", "-P", "try.cmake"], project.root, status=1 if needed else 0)
    assert f"needs CMake {needed} or newer" in done.stderr if needed else done.stderr == ""
