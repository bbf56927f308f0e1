"""The inputs of `shadergen test` can make a wrong kernel fail, and leave a sound one alone."""

import pytest


@pytest.fixture
def op(project):
    def write(x, y, body, reference, more="", status=0):
        kinds = {"half": "float16_t", "uint8": "uint8_t"}
        shader = f"""
            #version 450
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(binding = 0) writeonly buffer Y {{ {kinds.get(y, y)} y[]; }};
            layout(binding = 1) readonly buffer X {{ {kinds.get(x, x)} x[]; }};
            layout(push_constant) uniform Push {{ uint n; }};
            void main() {{ const uint i = gl_GlobalInvocationID.x; {body}; }}
        """
        definition = (
            f'k: {{inputs: {{x: "{x}[N]"}}, outputs: {{y: "{y}[N]"}}, constants: {{n: N}}, '
            f"global_size: N, registers: {{catchall: k}}, reference: reference.py:k, {more}}}"
        )
        functions = "def ones(rng, shape, dtype): return np.ones(shape)\ndef odd(*_): return [1]\n"
        functions = f"import numpy as np\ndef k(x): return {reference}\n{functions}"
        files = {"params/k.ops.yaml": definition, "params/reference.py": functions}
        done = project.write({**files, "templates/k.comp": shader}).run(
            "test", "--cases=10", status=status
        )
        return done.stdout + done.stderr

    return write


CODES = "const float codes[16] = float[](0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0);"


@pytest.mark.parametrize(
    ("x", "body", "reference"),
    [
        ("uint", "y[i] = x[i] >> 28 & 7", "x >> 28"),
        ("uint", f"{CODES} y[i] = codes[x[i] >> 28]", "x >> 28"),
        ("uint8", f"{CODES} y[i] = codes[x[i] >> 4]", "x >> 4"),
        ("uint8", f"{CODES} uint w = x[i]; y[i] = codes[w >> 4]", "x >> 4"),
        ("uint", f"{CODES} uint w = x[i]; w /= 65536; y[i] = codes[w % 16]", "x // 65536 % 16"),
        ("int", "y[i] = x[i] >> 28 & 7", "x >> 28"),
    ],
)
def test_whole_numbers_have_their_whole_range(op, x, body, reference):
    assert "any value of the dtype" in op(x, "float", body, reference, status=1)


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("y[i] = x[x[i]]", "x[x]"),
        ("int k = x[i]; k /= 2; y[i] = k < n ? x[k] : 0", "x[x // 2]"),
        (
            "int s = 0; for (int k = 0; k < x[i]; ++k) s += x[k]; y[i] = s",
            "[x[:k].sum() for k in x]",
        ),
        ("y[i] = x[i] == 0 ? 1 : 0", "np.eye(len(x), dtype=int)[x, 0]"),  # only for the reference
    ],
)
def test_indices_stay_small(op, body, reference):
    assert "x taken for indices" in op("int", "int", body, reference)


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("y[i] = cos(x[i] * 0.01)", "np.cos(x * 0.01)"),
        ("int s = x[i]; s += x[i]; y[i] = s", "2.0 * x"),
        ("float s = 1; for (int k = 0; k < x[i]; ++k) s *= 0.99; y[i] = s", "0.99 ** x"),
    ],
)
def test_positions_and_counts_stay_small(op, body, reference):
    assert "x taken for indices or counts" in op("int", "float", body, reference)


def test_a_reference_that_sums_in_half_does_not_blame_the_shader(op):
    body = "float s = 0; for (uint k = 0; k <= i; ++k) s += x[k]; y[i] = float16_t(s)"
    op("half", "half", body, "x.cumsum()")


def test_a_long_case_is_simulated_beside_a_device(op):
    body = "float p[4000]; p[n - 1] = x[i]; y[i] = x[i]"
    assert "out of bounds" in op("float", "float", body, "x", "requires: [N > 0]", 1)


def test_a_sum_that_wraps_around_agrees_with_a_wider_one(op):
    op("int", "int", "y[i] = x[i] * 3", "x.astype('i8') * 3")
    op("int", "int", "y[i] = x[i] * 3", "x * 3.0")


@pytest.mark.parametrize(("kept", "status"), [("float", 0), ("float16_t", 1)])
def test_a_sum_in_half_shows(op, kept, status):
    body = f"{kept} s = {kept}(0); if (i == 0) for (uint k = 0; k < n; ++k) s += x[k]; y[i] = float16_t(s)"
    reference = "x.sum(dtype=float) * (np.arange(len(x)) == 0)"
    op("half", "half", body, reference, "tolerance: {half: 0.1}, draw: {x: {also: [0]}}", status)


def test_draw_gives_ranges_bits_and_functions(op):
    body = "y[i] = x[i] == n + 5 ? 0 : x[i]"
    op("uint", "uint", body, "x", "draw: {x: {high: N + 4}}")
    assert "differ" in op("uint", "uint", body, "x", "draw: {x: {low: 0, high: N + 5}}", 1)
    body = "y[i] = abs(x[i]) > 1e9 ? 0 : x[i]"
    assert "differ" in op("float", "float", body, "x", "draw: {x: bits}", 1)
    op("float", "float", "y[i] = 1", "x", "draw: {x: reference.py:ones}")


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        ("{y: bits}", "k.ops.yaml:1"),
        ("{x: bytes}", "cannot read how to draw x"),
        ("{x: {low: M}}", "'M' is no size"),
        ("{x: {lo: 1}}", "low"),
        ("{x: {low: 3, high: 2}}", "a low of 3"),
        ("{x: {also: [-1]}}", "uint32 cannot take"),
        ("{x: none.py:f}", "does not exist"),
        ("{x: reference.py:odd}", "returned no array"),
    ],
)
def test_a_draw_that_cannot_be_met(op, draw, words):
    assert words in op("uint", "uint", "y[i] = x[i]", "x", f"draw: {draw}", 1)


def test_a_result_may_be_undefined_where_the_reference_has_none(op):
    op("float", "float", "y[i] = pow(x[i], 1.5)", "x ** 1.5", "draw: {x: {also: [1]}}")


def test_fewer_cases_than_asked_are_told(op):
    assert "not 10" in op("float", "float", "y[i] = x[i]", "x", "requires: [N < 3]")
