"""Today's shadergen keeps what the release stored and promised. See README.md here."""

import json
import os
import re
import shutil
import sys

import pytest

from support import CXX, REPOSITORY, Project, run, tree

RELEASE = REPOSITORY / "tests/released/0.1.0"
BUILD_FLAGS = {"plain": [], "compressed": ["--compress", "--cpp-shards", "2"]}
ANSWERS = json.loads((RELEASE / "answers.json").read_text())


def released_project(folder, output=None):
    """A copy of the project, perhaps with one of the stored outputs. Its cache is empty."""
    project = Project(folder / "project", folder / "cache")
    shutil.copytree(RELEASE / "project", project.root, dirs_exist_ok=True)
    if output:
        shutil.copytree(RELEASE / "outputs" / output, project.output)
    return project


@pytest.fixture(
    scope="module", params=["old plain", "old compressed", "new plain", "new compressed"]
)
def built(request, toolchain, tmp_path_factory):
    """The project with an output of the release, or of today."""
    age, kind = request.param.split()
    project = released_project(tmp_path_factory.mktemp(age), kind if age == "old" else None)
    if age == "new":
        assert project.build(*BUILD_FLAGS[kind])["diagnostics"] == []
    return project


def python_program(project, name, *options):
    command = [sys.executable, *options, RELEASE / "programs" / name, project.output]
    return run(command, project.root, env=project.env).stdout


def as_far_as(stored, value):
    """`value` without the keys that were added after `stored` was written."""
    if isinstance(stored, dict) and isinstance(value, dict) and stored:
        return {key: as_far_as(stored[key], value[key]) for key in stored if key in value}
    if isinstance(stored, list) and isinstance(value, list) and len(stored) == len(value):
        return [as_far_as(*pair) for pair in zip(stored, value, strict=True)]
    return value


def test_the_python_program_reads_the_registry(built):
    assert python_program(built, "use_registry.py", "-S") == "ok\n"


def test_the_python_program_runs_the_ops(built):
    assert python_program(built, "use_ops.py") == "ok\n"


@pytest.mark.torch
def test_the_python_program_differentiates_an_op(built):
    assert python_program(built, "use_torch.py") == "ok\n"


def test_the_python_program_builds(tmp_path):
    assert python_program(released_project(tmp_path), "use_build.py") == "ok\n"


def test_the_cpp_program(built):
    sources = [RELEASE / "programs/main.cpp", *sorted(built.output.glob("*.cpp"))]
    run([*CXX, "-Igenerated", *sources, "-lvulkan", "-lz", "-o", "main"], built.root)
    assert run([built.root / "main"]).stdout == "ok\n"


def test_the_commands_answer_as_they_did(built):
    shutil.copytree(RELEASE / "outputs/plain", built.root / "before")
    for command, stored in ANSWERS.items():
        answer = json.loads(built.run(*command.split(), "--json").stdout)
        assert as_far_as(stored, answer) == stored, command
    assert "scale_wide_float" in built.run("report", "--from", "generated", "-o", "-").stdout


def test_the_manifest_says_all_that_it_did(tmp_path):
    project = released_project(tmp_path)
    project.build()
    stored = json.loads((RELEASE / "outputs/plain/manifest.json").read_text())
    manifest = json.loads((project.output / "manifest.json").read_text())
    assert as_far_as(stored, manifest) == stored


def test_every_flag_is_still_there(project):
    for command, flags in json.loads((RELEASE / "flags.json").read_text()).items():
        offered = re.findall(r"--?\w[\w-]*", project.run(command, "--help").stdout)
        assert set(flags) - set(offered) == set(), command


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_a_build_takes_an_old_output_over(tmp_path, output):
    project, fresh = released_project(tmp_path / "a", output), released_project(tmp_path / "b")
    project.write({"generated/spv/mine.spv": "a user's file"})
    for each in (project, fresh):
        (each.root / "templates/brighten.comp").unlink()
        assert each.build()["diagnostics"] == []
    files, expected = tree(project.output), {**tree(fresh.output), "spv/mine.spv": b"a user's file"}
    for each in (files, expected):
        each.pop(".shadergen-lock", None)
    assert files == expected and "spv/brighten.spv" not in files


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_clean_knows_an_old_output(tmp_path, output):
    project = released_project(tmp_path, output).write({"generated/notes.txt": "mine"})
    project.run("clean")
    assert os.listdir(project.output) == ["notes.txt"]
