"""The cases that `shadergen test` draws for an op."""

import pytest

from shadergen.diagnostics import Report
from shadergen.inputs.files import Files
from shadergen.model.settings import Limits
from shadergen.ops.reading import load_ops
from shadergen.testing.sampling import sample
from shadergen.testing.space import ShapeSpace


@pytest.fixture
def cases(tmp_path):
    def draw(inputs, more="", seed=0):
        path, report, limits = tmp_path / "a.ops.yaml", Report(), Limits()
        rest = f"outputs: {{y: 'float[1]'}}, global_size: 1, {more}"
        path.write_text(f"a: {{inputs: {{{inputs}}}, {rest}}}")
        ops = load_ops([str(path)], Files(limits.file_size), limits, report)
        assert list(report) == []
        space = ShapeSpace(ops["a"], [{"TILE": 48}], {})
        return [case for _, case in sample(space, [7, 8, 9], seed, 40)]

    return draw


def test_each_size_is_empty_one_on_an_edge_and_large(cases):
    drawn = cases("x: 'float[M, N]'")
    for sizes in zip(*(case.shapes["x"] for case in drawn), strict=True):
        assert {0, 1, 7, 8, 9} <= set(sizes) and max(sizes) >= 200
    assert drawn == cases("x: 'float[M, N]'") != cases("x: 'float[M, N]'", seed=1)


@pytest.mark.parametrize(
    ("inputs", "more"),
    [
        ("x: 'float[M, N]'", "requires: [M == 1, N % TILE == 0]"),
        ("x: 'float[M, N]'", "requires: [M == 3 * N + 1]"),
        ("x: 'float[M, N]'", "requires: [M >= 4096, N > 16]"),
        ("x: 'float[A, B]', w: 'float[C, D]'", "requires: [A == C or C == 1, B == D or D == 1]"),
        ("x: 'float[*S]'", "requires: [rank(S) == 6, numel(S) % 10 == 0]"),
        (
            "x: 'float[C]', w: 'float[G]'",
            "attrs: {g: int}, sizes: {G: C / g}, requires: [C % g == 0]",
        ),
        ("x: 'float[*S]'", "attrs: {to: shape}, requires: [numel(to) == numel(x)]"),
        ("x: 'float[N]'", "attrs: {p: float}, requires: [0.9 < p < 0.95]"),
    ],
)
def test_cases_are_found_under_narrow_conditions(cases, inputs, more):
    assert len(cases(inputs, more)) >= 10


def test_none_are_found_under_impossible_conditions(cases):
    assert cases("x: 'float[N]'", "requires: [N % 4 == 1, N % 2 == 0]") == []
