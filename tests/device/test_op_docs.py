"""The examples of the pages on ops."""

import shutil
import sys

import pytest

from support import REPOSITORY, doc_files, run


def script(project, name):
    env = {**project.env, "SHADERGEN_VALIDATION": "1", "PYTHONPATH": str(project.output)}
    done = run([sys.executable, name], project.root, env=env)
    assert "Validation" not in done.stderr
    return done.stdout


def test_write_your_own_op(project):
    project.write(doc_files("docs/ops.md"))
    assert f"```text\n{script(project, 'try_it.py')}```" in (REPOSITORY / "docs/ops.md").read_text()
    shutil.rmtree(project.root / "templates")
    assert script(project, "shipped.py") == ""


def test_running_any_shader(project):
    assert script(project.write(doc_files("docs/op-reference.md")), "brighten.py") == ""


@pytest.mark.torch
def test_pytorch(project):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    assert script(project.write(doc_files("docs/op-reference.md")), "with_torch.py") == ""
