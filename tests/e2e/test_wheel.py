"""The setuptools hook, in each layout of a project and each kind of install."""

import sys

import pytest

from support import FILL, run, tree

PYPROJECT = """[project]
name = "demo"
version = "1"

[tool.setuptools.cmdclass]
build_py = "shadergen.backend.BuildShaders"

[tool.setuptools]
"""
LAYOUTS = {
    "package": ('packages = ["demo"]', "demo/__init__.py", "from .shader_registry import registry"),
    "module": ('py-modules = ["demo"]', "demo.py", "from shader_registry import registry"),
}
INSTALLS = {
    "wheel": ["."],
    "editable": ["-e", "."],
    "strict": ["-e", ".", "--config-settings", "editable_mode=strict"],
}


def install(project, site, arguments, status=0):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    return run([*pip, "--target", site, *arguments], project.root, status, env=project.env)


@pytest.mark.parametrize("kind", INSTALLS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_installed_project_has_its_registry(project, tmp_path, layout, kind):
    setting, file, code = LAYOUTS[layout]
    shader = FILL.replace("$V", "1")
    project.write({"pyproject.toml": PYPROJECT + setting, file: code, "templates/k.glslt": shader})
    install(project, tmp_path / "site", INSTALLS[kind])
    use = "import site; site.addsitedir('site'); import demo; print(demo.registry.names())"
    assert run([sys.executable, "-IS", "-Xutf8", "-c", use], tmp_path).stdout == "['k']\n"


def test_an_editable_install_keeps_what_it_replaces_among_the_sources(project, tmp_path):
    setting, file, code = LAYOUTS["package"]
    mine = {"demo/shader_registry/__init__.py": "mine = 1", "templates/k.glslt": "void main() {}"}
    project.write({"pyproject.toml": PYPROJECT + setting, file: code, **mine})
    install(project, tmp_path / "site", INSTALLS["editable"])
    assert list(tree(project.root / "demo/shader_registry/.shadergen-kept").values()) == [
        b"mine = 1"
    ]


def test_the_registry_may_not_hide_a_module(project, tmp_path):
    project.write(
        {
            "pyproject.toml": PYPROJECT + 'py-modules = ["demo"]\n[tool.shadergen]\nname = "demo"',
            "demo.py": "",
            "templates/k.glslt": "void main() {}",
        }
    )
    done = install(project, tmp_path / "site", ["."], status=1)
    assert "would hide the module demo" in done.stdout + done.stderr


def test_an_install_uses_no_remote_cache(project, tmp_path):
    setting, file, code = LAYOUTS["module"]
    project.write(
        {"pyproject.toml": PYPROJECT + setting, file: code, "templates/k.glslt": "void main() {}"}
    )
    install(project.write({"shadergen.toml": 'remote_cache = "remote"'}), tmp_path / "site", ["."])
    assert (tmp_path / "site/shader_registry").is_dir() and not (project.root / "remote").exists()
