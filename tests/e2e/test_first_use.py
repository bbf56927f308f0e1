"""The README, the docs' examples, and installing outside the checkout."""

import os
import re
import shutil
import sys
import venv
import zipfile

import pytest

from support import REPOSITORY, doc_files, run


def test_the_readme_example(project):
    project.write(doc_files("README.md")).build()
    run([sys.executable, "-S", "use.py"], project.root)
    assert project.registry().names() == ["exp_float", "exp_half", "sqrt_float", "sqrt_half"]


def test_the_examples_of_templates_and_params(project):
    first, second, *_ = re.findall(
        r"```yaml\n(.*?)```", (REPOSITORY / "docs/params.md").read_text(), re.S
    )
    project.write(
        {**doc_files("docs/templates.md"), "params/a.yaml": first, "params/b.yaml": second}
    )
    project.write(
        {f"templates/{name}.glslt": "void main() {}" for name in ("conv2d_pw", "unary")}
    ).build()
    assert project.registry().names() == [
        "conv2d_pw_1x1", "conv2d_pw_2x2", "exp_float", "exp_half", "fill", "sqrt_float", "sum",
    ]  # fmt: skip
    assert "  sum += x[base + 3];\n" in project.glsl("sum") and "  y[3] = 9.0;\n" in project.glsl(
        "fill"
    )


def test_the_python_example_of_the_registry(library):
    (code,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/registry.md").read_text(), re.S
    )
    assert (
        "half"
        in run([sys.executable, "-SB", "-c", code + "print(info.name)"], library.output).stdout
    )


def test_links_between_the_docs_lead_somewhere():
    for page in (REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
            text = (page.parent / target).read_bytes().decode(errors="replace").lower()
            assert f"# {anchor.replace('-', ' ')}" in text.replace("-", " ") or not anchor, target


@pytest.mark.linux
def test_a_new_project_builds_tests_and_takes_another_dtype(project):
    project.run("init", ".")
    assert "already has" in project.run("init", ".", status=1).stderr
    for name in ("params/scale.yaml", "params/scale.ops.yaml"):
        project.write({name: (project.root / name).read_text().replace("[float]", "[float, half]")})
    assert project.build()["shaders"] == 2
    assert (
        "1 passed"
        in run([sys.executable, "-m", "pytest", "-q"], project.root, env=project.env).stdout
    )


@pytest.fixture
def checkout(tmp_path):
    """A repository with the package's files as they are now."""
    copy = tmp_path / "checkout"
    shutil.copytree(
        REPOSITORY / "codegen",
        copy / "codegen",
        ignore=shutil.ignore_patterns("*.egg-info", "__pycache__"),
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, copy)
    for command in (
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.com commit -m test",
    ):
        run(["git", *command.split()], copy)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.posix
def test_installed_elsewhere_it_builds_a_project_and_its_wheel(project, tmp_path, checkout, origin):
    pip = [sys.executable, "-m", "pip", "-q"]
    bare = ["--no-deps", "--no-build-isolation", "--no-index"]
    requirement = f"git+{checkout.as_uri()}"
    if origin == "wheel":
        run([*pip, "wheel", *bare, "-w", tmp_path, checkout])
        requirement = next(tmp_path.glob("shadergen-*.whl")).as_uri()
    run([*pip, "install", *bare, "--target", tmp_path / "site", requirement])
    env = {"PYTHONPATH": str(tmp_path / "site")}
    cmake = project.run("--cmake-dir", env=env).stdout.strip()
    assert cmake.startswith(str(tmp_path)) and os.listdir(cmake) == ["shadergen-config.cmake"]
    project.run("init", "demo", env=env)
    settings = (project.root / "demo/pyproject.toml").read_text()
    written = re.search(r'"(shadergen @ .*)"', settings)[1]
    run([*pip, "install", *bare, "--target", tmp_path / "again", written])
    assert project.build("--config", "demo/pyproject.toml", env=env)["shaders"] == 1
    project.run("report", "--from", "demo/generated", "-o", "page.html", env=env)

    run([*pip, "wheel", *bare, "./demo"], project.root, env={**project.env, **env})
    zipfile.ZipFile(next(project.root.glob("demo-*.whl"))).extractall(tmp_path / "clean")
    venv.create(tmp_path / "empty")
    code = "from demo import registry; print(registry.lookup('scale', 'float').spirv[:4].hex())"
    assert (
        run([tmp_path / "empty/bin/python", "-c", code], tmp_path / "clean", env={}).stdout
        == "03022307\n"
    )
