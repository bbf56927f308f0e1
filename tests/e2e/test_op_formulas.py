"""Python and the generated C++ compute formulas alike, at the edges of their numbers too."""

import itertools
import math

import pytest

from shadergen.ops.definition import Op
from shadergen.ops.plan import plan
from shadergen.registry.internals import op_definitions

SHADER = """
    #version 450
    // REGISTER_FOR = ('k', ['catchall'])
    layout(binding = 0) buffer Y { float y[]; };
    layout(push_constant) uniform Push { float value; };
    void main() { y[0] = value; }
"""
HEAD = """#include <cmath>
#include "shader_registry_ops.h"
using namespace shader_registry::ops;
void show(const Plan& plan) {
  if (!plan) return void(std::puts(std::strstr(plan.error, "overflows") ? "overflow" : "refused"));
  std::printf("%lld/%.17g\\n", (long long)plan.flops, plan.steps[0].constants[0].values[0]);
}"""
EDGES = [0, 1, -1, 2, -2, 3037000499, 3037000500, -3037000500, 2**62, 2**63 - 1, -(2**63)]


def literal(value):
    if isinstance(value, tuple):
        return f"{{{', '.join(map(literal, value))}}}"
    if isinstance(value, float):
        return repr(value).replace("nan", "NAN").replace("inf", "INFINITY")
    return "INT64_MIN" if value == -(2**63) else f"{value}LL"


def in_python(op, attrs):
    try:
        result = plan(op, {}, attrs, [{}])
    except ValueError as error:
        return "overflow" if "overflows" in str(error) else "refused"
    return f"{result.flops}/{result.steps[0].constants['value'][0]:.17g}"


@pytest.fixture
def compute(project):
    """Each formula for each pair of a and b, once both languages are seen to agree."""

    def computed(formulas, types, pairs, whole):
        definitions = [
            f"""f{number}:
              outputs: {{y: "float[1]"}}
              attrs: {{a: {types[0]}, b: {types[1]}}}
              flops: "{formula if whole else 0}"
              steps: [{{op: k, global_size: 1, constants: {{value: "{0 if whole else formula}"}}}}]
            """.rstrip()
            for number, formula in enumerate(formulas)
        ]
        project.write({"templates/k.glsl": SHADER, "params/k.ops.yaml": "\n".join(definitions)})
        project.build()
        ops, python, loops = op_definitions(project.registry()), [], []
        for number, formula in enumerate(formulas):
            op = Op.from_json(ops[f"f{number}"])
            python += [((formula, a, b), in_python(op, {"a": a, "b": b})) for a, b in pairs]
            loops.append(f"for (const auto& [a, b] : pairs) show(f{number}(a, b));")
        kinds = {"int": "std::int64_t", "float": "double", "shape": "Shape"}
        pair = f"struct {{ {kinds[types[0]]} a; {kinds[types[1]]} b; }}"
        body = f"const {pair} pairs[] = {literal(tuple(pairs))};\n" + "\n".join(loops)
        printed = project.cpp(body, "-ftrapv", head=HEAD).replace("-nan", "nan").split()
        assert [(case, said) for (case, _), said in zip(python, printed, strict=True)] == python
        return dict(python)

    return computed


def test_whole_numbers_overflow_alike(compute):
    formulas = ["a + b", "a - b", "a * b", "a / b", "a % b", "ceil_div(a, b)", "-a", "a * b / b"]
    found = compute(formulas, ("int", "int"), list(itertools.product(EDGES, EDGES)), whole=True)
    assert found["a * b", 3037000499, 3037000499] == f"{3037000499**2}/0"
    assert found["a * b", -2, 2**62] == f"{-(2**63)}/0"
    assert found["a % b", -(2**63), -1] == "0/0"
    assert found["a * b / b", 2**62, 2] == found["a / b", -(2**63), -1] == "overflow"


def test_counts_of_elements_overflow_alike(compute):
    shapes = [(2**31, 2**31), (2**32, 2**32), (2**32, 2**32, 0), (0, 2**62, 4), ()]
    found = compute(["numel(a)"], ("shape", "int"), [(shape, 0) for shape in shapes], whole=True)
    assert list(found.values()) == [f"{2**62}/0", "overflow", "0/0", "0/0", "1/0"]


def test_floats_agree_on_nan_and_signed_zero(compute):
    values = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5]
    formulas = ["min(a, b)", "max(a, b)", "min(1, a, b)", "a / b", "a <= b", "a and b", "not a"]
    pairs = list(itertools.product(values, values))
    found = compute(formulas, ("float", "float"), pairs, whole=False)
    assert found["min(a, b)", math.nan, 1.5] == found["max(a, b)", math.nan, 1.5] == "0/nan"
    assert found["min(a, b)", 1.5, math.nan] == found["max(a, b)", 1.5, math.nan] == "0/1.5"


def test_a_whole_number_is_compared_with_a_float_as_a_double(compute):
    found = compute(["a == b", "a > b"], ("int", "float"), [(2**53 + 1, 2.0**53)], whole=False)
    assert list(found.values()) == ["0/1", "0/0"]
