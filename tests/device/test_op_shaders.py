"""Shaders with their own grids and conditions, `using`, `time`, and an op's reference."""

import json

import numpy as np
import pytest

from shadergen.ops.plan import plan
from shadergen.registry.internals import digest_of, op_definitions
from shadergen.runtime.candidates import candidates
from shadergen.runtime.selection import Case

# Each shader writes its MARK, so a result shows which one ran, and with which grid.
TEMPLATE = """
    #version 450
    ${extensions(DTYPE)}
    #define T ${scalar_type(DTYPE)}
    layout(local_size_x_id = 0) in;
    layout(binding = 0) buffer Y { T y[]; };
    layout(binding = 1) readonly buffer X { T x[]; };
    layout(push_constant) uniform Push { uint n; float gain; };
    void main() {
      const uint first = gl_GlobalInvocationID.x * $TILE;
      for (uint i = first; i < min(first + $TILE, n); ++i) y[i] = T(float(x[i]) + gain * $MARK);
    }
"""
PARAMS = """
    mark:
      parameter_names_with_default_values: {DTYPE: float, TILE: 1, MARK: 1, REGISTER_FOR: null}
      shader_variants:
        - {NAME: plain, REGISTER_FOR: [mark, [catchall]]}
        - {NAME: tiled_4, TILE: 4, MARK: 4, REGISTER_FOR: [mark, [float]]}
        - {NAME: tiled_2, TILE: 2, MARK: 2}
        - {NAME: in_half, DTYPE: half, REGISTER_FOR: [mark, [half]]}
"""
OP = """mark:
  types: {T: [float, half]}
  inputs: {x: "T[N]"}
  outputs: {y: "T[N]"}
  constants: {n: N, gain: 1}
  global_size: N
  local_size: 8
  flops: N * MARK
  shaders:
    "tiled_*":
      global_size: N / TILE
      local_size: 1
      constants: {gain: 10}
      requires: [N % TILE == 0]
    plain: {requires: [N < 20]}
"""
STEPS = """
again:
  inputs: {x: "float[N]"}
  outputs: {y: "float[N]"}
  temporaries: {t: "float[N]"}
  steps:
    - op: mark
      bindings: {t: y, y: null}
      constants: {n: N, gain: 1}
      global_size: N
      shaders: {tiled_4: {requires: [N % 4 == 0]}}
    - {op: copy, bindings: {t: source, x: null}, global_size: N}
"""
COPY = """
    #version 450
    // REGISTER_FOR = ('copy', ['catchall'])
    layout(binding = 0) writeonly buffer Y { float y[]; };
    layout(binding = 1) readonly buffer S { float source[]; };
    void main() { y[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x]; }
"""
FILES = {
    "templates/mark.glslt": TEMPLATE,
    "templates/copy.comp": COPY,
    "params/mark.yaml": PARAMS,
    "params/mark.ops.yaml": OP + STEPS,
}


def marks(operator, count):
    return set(operator(np.zeros(count, np.float32)).tolist())


def test_a_call_passes_over_a_shader_whose_conditions_fail(load):
    lib = load(FILES)
    assert [marks(lib.mark, count) for count in (8, 7, 24)] == [{40}, {1}, {40}]
    assert [marks(lib.again, count) for count in (8, 7)] == [{4}, {1}]
    assert [lib.mark.flops((count,)) for count in (8, 7)] == [32, 7]
    assert lib.mark.infer((None,)) == {"y": (None,)}
    with pytest.raises(ValueError, match=r"(?s)no shader is left.*N % TILE == 0.*N < 20.*N = 21"):
        marks(lib.mark, 21)
    lib.registry.set_override("mark", "tiled_2")
    assert marks(lib.mark, 6) == {20}
    with pytest.raises(ValueError, match="it is an override"):
        marks(lib.mark, 7)


def test_prepare_makes_the_pipelines_that_calls_take(load):
    lib = load(FILES)
    lib.prepare()
    lib.mark.prepare((7,))
    before = lib.device.pipelines_created
    assert marks(lib.mark, 8) | marks(lib.mark, 7) == {40, 1}
    assert lib.device.pipelines_created == before


def test_using_chooses_a_shader_for_one_call(load):
    lib = load(FILES)
    assert marks(lib.mark.using("tiled_2"), 8) == {20}
    assert marks(lib.mark, 8) == {40}
    assert marks(lib.again.using("tiled_2"), 8) == {2}
    assert marks(lib.again.using("plain", "copy"), 8) == {1}
    assert lib.mark.using("in_half").infer((3,)) == {"y": (3,)}
    assert lib.mark.using("tiled_2").time(np.zeros(8, np.float32)) > 0


def test_using_says_why_it_cannot(load, open_device):
    lib = load(FILES, device=open_device(without=["storageBuffer16BitAccess"]))
    with pytest.raises(LookupError, match="did you mean 'plain'"):
        lib.mark.using("plian")
    for operator, names, cause in [
        (lib.mark, ["copy"], "no tensor is bound to its buffer 'source'.*it can use plain"),
        (lib.mark, ["in_half"], "the device lacks storageBuffer16BitAccess"),
        (lib.mark, ["plain", "plain"], "takes one shader, not 2"),
        (lib.again, ["copy", "plain"], "cannot use copy"),
        (lib.mark, ["tiled_2"], "tiled_2 requires N % TILE == 0, where N = 7, TILE = 2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            marks(operator.using(*names), 7)
    with pytest.raises(ValueError, match="is half, but its buffer holds float"):
        lib.mark.using("plain")(np.zeros(2, np.float16))


def test_candidates_are_listed_with_reasons(load):
    lib = load(FILES)
    found = candidates(lib.registry, lib.device.profile, lib.mark.definition, 0, {"T": "float"})
    kinds = {each.shader.name: each.kind for each in found}
    assert kinds == {"in_half": "dtype", "plain": "", "tiled_2": "", "tiled_4": ""}


def test_cpp_plans_as_python_does(load, project):
    lib = load(FILES)
    head = """#include "shader_registry_ops.h"
    using namespace shader_registry;
    void show(const ops::Plan& plan) {
      if (!plan) return void(std::puts("refused"));
      const ops::Step& step = plan.steps[0];
      std::printf("%s %d %d %g\\n", step.shader->name, int(step.global_size[0]),
                  int(step.local_size[0]), step.constants[1].values[0]);
    }"""
    body = """for (int n = 0; n < 30; ++n) show(ops::mark({n}));
    for (int n = 0; n < 30; ++n) show(ops::mark({n}, {find("tiled_2")}));
    for (int n = 0; n < 30; ++n) show(ops::mark({n}, {}, {nullptr, {"half"}}));
    set_override("mark", "tiled_2");
    CHECK(ops::mark({6}) && std::strstr(ops::mark({7}).error, "N % TILE == 0"));"""

    def planned(operator, dtype, count):
        case = Case({"x": (count,)}, {})
        try:
            (shader,) = operator.shaders({"T": dtype}, case)
        except ValueError:
            return "refused"
        (step,) = plan(operator.definition.for_shaders([shader.name]), *case, [shader.params]).steps
        return (
            f"{shader.name} {step.global_size[0]} {step.local_size[0]} {step.constants['gain'][0]}"
        )

    runs = [(lib.mark, "float"), (lib.mark.using("tiled_2"), "float"), (lib.mark, "half")]
    expected = [planned(*each, count) for each in runs for count in range(30)]
    assert {"tiled_4 2 1 10", "plain 7 8 1", "refused"} <= set(expected)
    assert project.cpp(body, head=head).splitlines() == expected


def test_calls_and_plans_take_the_nearest_case_that_suits_them(load, project):
    lib = load(FILES)

    def winner(name):
        return {"shader": name, "digest": digest_of(lib.registry.shader(name))}

    cases = [{"sizes": {"N": 2}, **winner("plain")}, {"sizes": {"N": 16}, **winner("tiled_2")}]
    entry = {"op": "mark", "device": lib.device.name, "tags": "float", "cases": cases}
    tuning = {"format": 2, "entries": [{**entry, **winner("tiled_4")}]}
    lib = load({"shadergen.tuning.json": json.dumps(tuning)})
    assert [marks(lib.mark, count) for count in (4, 16, 15)] == [{1}, {20}, {1}]
    body = f"""DeviceProfile device;
    device.name = "{lib.device.name}";
    for (int n : {{4, 16, 15}}) std::puts(ops::mark({{n}}, {{}}, device).steps[0].shader->name);"""
    head = '#include "shader_registry_ops.h"\nusing namespace shader_registry;'
    assert project.cpp(body, head=head).split() == ["plain", "tiled_2", "plain"]


END = "    plain: {requires: [N < 20]}\n"
FAULTS = {
    "no match": ("    plain:", "    plian:", 15, "matches no shader"),
    "hidden": ("    plain:", "    tiled_2:", 15, "put it before 'tiled_*'"),
    "unknown key": ("{requires:", "{require:", 15, "did you mean 'requires'"),
    "unknown name": ("N / TILE", "N / TYLE", 11, "did you mean 'TILE'"),
    "unknown name in a condition": ("N < 20", "M < 20", 15, "'M' is no size"),
    "float grid": ("N / TILE", "N / 2.0", 11, "must be a whole number"),
    "unused constant": ("gain: 10", "gian: 10", 13, "did you mean 'gain'"),
    "long constant": ("gain: 10", "gain: [1, 2]", 13, "takes 1 values, not 2"),
    "misfit": ("    plain:", "    copy:", 1, "does not fit the shader copy"),
    "no reference": (END, END + "  reference: gone.py:mark\n", 16, "does not exist"),
    "no function": (END, END + "  reference: gone.py\n", 16, "file.py:function"),
    "tolerance's dtype": (END, END + "  tolerance: {hafl: 1}\n", 16, "did you mean 'half'"),
    "tolerance": (END, END + "  tolerance: {half: -1}\n", 16, "0 or more"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_placed(project, fault):
    old, new, line, message = FAULTS[fault]
    project.write({**FILES, "params/mark.ops.yaml": OP.replace(old, new)})
    said = project.fails()
    assert f"mark.ops.yaml:{line}:" in said
    assert message in said


def test_a_wide_pattern_may_catch_another_ops_shader(load):
    lib = load({**FILES, "params/mark.ops.yaml": OP.replace("    plain:", '    "*":')})
    assert marks(lib.mark, 7) == {1}


def test_coverage_goes_by_a_shaders_own_local_size(project):
    settings = '[coverage]\nmark = ["float"]\n[profiles.small.limits]\n'
    project.write({**FILES, "shadergen.toml": settings + "maxComputeWorkGroupInvocations = 4\n"})
    project.build()
    project.write({"params/mark.ops.yaml": OP.replace("local_size: 1", "local_size: 2 * TILE")})
    assert "the local_size of mark needs maxComputeWorkGroupInvocations" in project.fails()


def test_a_reference_is_stored_as_written_and_not_run(project):
    op = OP + "  reference: truth.py:mark\n  tolerance: {half: 1e-2}\n"
    project.write({**FILES, "params/mark.ops.yaml": op, "params/truth.py": "raise SystemExit(3)"})
    project.build()
    stored = op_definitions(project.registry())["mark"]
    assert (stored["reference"], stored["tolerance"]) == (["truth.py", "mark"], {"half": 0.01})
    (project.root / "params/truth.py").unlink()
    assert "does not exist" in project.fails()
