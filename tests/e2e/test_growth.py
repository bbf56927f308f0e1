"""The work of a build grows no faster than the project. Work is counted, never timed."""

import sys

import pytest

from benchmarks.growth import covered_keys, covered_ops
from support import Project, run

# Counts the calls of a build, and the lines that its link stage runs. An earlier build imports.
COUNT = """
import sys
from shadergen.builder import pipeline
from shadergen.inputs.settings import load_settings

def count(frame, event, argument):
    global work
    work += 1
    return count if "/link/" in frame.f_code.co_filename else None

work = 0
pipeline.run(load_settings({}))
sys.settrace(count)
pipeline.run(load_settings({"output": "again"}))
sys.settrace(None)
print(work)
"""


@pytest.mark.parametrize("case", [covered_ops, covered_keys])
def test_each_further_op_or_key_costs_the_same(tmp_path, case):
    def work(size):
        project = Project(tmp_path / str(size), tmp_path / "cache").write(case(size))
        return int(run([sys.executable, "-c", COUNT], project.root, env=project.env).stdout)

    small, medium, large = map(work, (10, 50, 90))
    assert large - medium < 1.05 * (medium - small)


def test_a_hole_is_reported_at_its_own_line(project):
    settings = (
        '# b = 1\n[defines]\nb = 1\n[coverage]\n"a.b" = ["x"]  # b = 2\nb = ["y"]\n"c*" = []\n'
    )
    project.write(
        {
            "templates/k.glslt": "void main() {}",
            "templates/k.yaml": "k: {shader_variants: [{NAME: k, REGISTER_FOR: [[a.b, [x]], [b, [x]], [c, [x]], [cc, [x]], [d, [x]]]}]}",
            "shadergen.toml": settings,
        }
    )
    assert [line for line in project.fails().splitlines() if ": error" in line] == [
        "shadergen.toml:6: error: no shader serves 'b' with tags y",
        "shadergen.toml:7: error: no shader serves 'c' with tags catchall",
        "shadergen.toml:7: error: no shader serves 'cc' with tags catchall",
    ]
