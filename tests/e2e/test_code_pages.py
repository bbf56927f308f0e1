"""A pipe on Windows has a code page, which lacks most letters."""

import json
import shutil

import pytest

from support import FILL, REPOSITORY, TWO

pytestmark = pytest.mark.windows
PIPE = {"env": {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}


@pytest.mark.parametrize("command", ["build -o", "init"])
def test_letters_that_the_code_page_lacks_are_escaped(project, command):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO})
    assert "é\\u5f71" in project.run(*command.split(), "é影", **PIPE).stdout
    assert (project.root / "é影").is_dir()


def test_json_keeps_them(project):
    project.write({"templates/影/k.glslt": "void main() { x; }"})
    done = project.run("build", "--json", status=1, **PIPE)
    assert (
        json.loads(done.stdout)["diagnostics"][0]["path"].replace("\\", "/")
        == "templates/影/k.glslt"
    )
    assert "k.glslt:1: error" in done.stderr


def test_cmake_gets_its_folder_in_utf8(project):
    package = project.root / "影/shadergen"
    shutil.copytree(REPOSITORY / "codegen/shadergen", package)
    env = {**PIPE["env"], "PYTHONPATH": str(package.parent)}
    printed = project.run("--cmake-dir", env=env, encoding="utf-8").stdout
    assert printed == f"{package.as_posix()}/cmake\n"
