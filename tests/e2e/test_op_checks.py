"""What a build says about a wrong op definition, and where it says the fault is."""

import pytest

import shadergen
from shadergen.registry.internals import op_definitions

SHADER = """#version 450
// REGISTER_FOR = ('scale', ['catchall'])
layout(local_size_x_id = 0) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Push { uvec2 size; float gain; };
void main() { y[size.x] = x[size.y] * gain; }
"""
OP = """scale:
  types: {T: [float]}
  inputs:
    x: T[N, C]
  outputs:
    y: T[N, C]
  attrs:
    gain: {type: float, default: 1.0}
  constants: {size: [N, C], gain: gain}
  global_size: N * C
  local_size: 64
"""
BACKWARD = """  backward: back
back:
  inputs:
    grad_y: float[N, C]
  outputs:
    grad_x: float[N, C]
  steps:
    - op: scale
      bindings: {grad_x: y, grad_y: 1}
      constants: {size: [N, C], gain: 1}
      global_size: N * C
"""
END = "  local_size: 64\n"

# The text to replace, in the definition or else the shader; the line at fault; the message.
FAULTS = {
    "unknown key": ("global_size", "global_sise", 10, "did you mean 'global_size'"),
    "no global size": ("  global_size: N * C\n", "", 1, "global_size is missing"),
    "no outputs": ("  outputs:\n    y: T[N, C]\n", "", 1, "has no outputs"),
    "four axes": ("N * C", "N, C, 1, 1", 10, "at most three parts"),
    "keyword": ("    x: T", "    in: T", 4, "cannot be used as a name"),
    "unknown dtype": ("[float]", "[flaot]", 2, "did you mean 'float'"),
    "unreadable tensor": ("x: T[N, C]", "x: T(N, C)", 4, "cannot read the tensor 'x'"),
    "unreadable formula": ("N * C", "N *", 10, "cannot read the formula"),
    "python's division": ("N * C", "N // 2", 10, "write / for //"),
    "code as a formula": ("N * C", "open(N)", 10, "a formula has numbers"),
    "unknown size": ("y: T[N, C]", "y: T[N, D]", 6, "'D' is no size, attr or parameter"),
    "shape as a number": ("N * C", "x", 10, "use numel(x)"),
    "number as a shape": ("N * C", "numel(N)", 10, "neither a tensor nor a list"),
    "float as a size": ("N * C", "N * gain", 10, "must be a whole number"),
    "size before its time": (END, END + "  sizes: {A: B, B: 1}\n", 12, "'B' is not known yet"),
    "ambiguous lists": ("x: T[N, C]", "x: T[*A, N, C, *B]", 4, "several ways"),
    "unknown static": (END, END + "  static: [H]\n", 12, "unknown size 'H'"),
    "one name twice": ("    gain: {", "    x: int\n    gain: {", 1, "'x' for two things"),
    "wrong default": ("type: float", "type: int", 8, "not of type int"),
    "undecided type": ("{T: [float]}", "{T: [float], U: [int]}", 2, "nothing decides it"),
    "no shader": ("scale:", "scales:", 1, "no shader is registered for 'scales'"),
    "unbound tensor": ("  outputs:", "    w: T[C]\n  outputs:", 5, "'w' is not bound"),
    "unbound buffer": ("float x[]; };", "float x[]; };\nlayout(binding = 2) buffer W { int w; };",
                       1, "no tensor is bound to its buffer 'w'"),
    "binding of no tensor": (END, END + "  bindings: {z: 0}\n", 12, "unknown tensor 'z'"),
    "binding to no buffer": (END, END + "  bindings: {x: 9}\n", 12, "or an image 9"),
    "one buffer twice": (END, END + "  bindings: {x: 0, y: 0}\n", 12, "are both bound to 0"),
    "float remainder": ("gain: gain}", "gain: 1 + gain % 2}", 9, "% takes whole numbers"),
    "float ceil_div": ("N * C", "ceil_div(N, 0.5)", 10, "ceil_div takes whole numbers"),
    "huge number": ("N * C", "N * 9223372036854775808", 10, "does not fit in 64 bits"),
    "infinite default": ("default: 1.0", "default: -.inf", 8, "a default is finite"),
    "swapped bindings": (END, END + "  bindings: {x: 0, y: 1}\n", 4, "bound to a writeonly"),
    "output never written": (END, END + "  bindings: {x: 0, y: 1}\n", 6, "nothing writes 'y'"),
    "an image": ("void", "layout(binding = 2) uniform sampler2D t;\nvoid", 1, "no tensor is bound to its image"),
    "unfed constant": ("float gain;", "float gain; int k;", 9, "nothing feeds its constant 'k'"),
    "unused constant": ("gain: gain}", "gain: gain, k: 1}", 9, "has a constant 'k'"),
    "short vector": ("size: [N, C]", "size: N", 9, "takes 2 values, not 1"),
    "float into uint": ("size: [N, C]", "size: [N, gain]", 9, "its formula gives a float"),
    "fixed workgroup": ("local_size_x_id = 0", "local_size_x = 8", 11, "local_size has no effect"),
    "wrong element type": ("[float]", "[float, half]", 2, "is half, but its buffer holds float"),
    "unserved dtype": ("'catchall'", "'half'", 2, "no shader of 'scale' serves float"),
    "undefined backward": (END, END + "  backward: back\n", 12, "'back' is not defined"),
    "backward's tensor": (END, END + BACKWARD.replace("grad_x", "dx"), 17, "the tensor 'dx'"),
    "backward's shape": (END, END + BACKWARD.replace("x: float[N, C]", "x: float[C, N]"),
                         17, "grad_x is float[C, N], but x is T[N, C]"),
    "backward's dtype": (END, END + BACKWARD.replace("y: float", "y: int"), 15, "cannot be float"),
    "backward's attr": (END, END + BACKWARD + "  attrs: {k: int}\n", 23, "has no int attr 'k'"),
}  # fmt: skip


def build(project, shader, definition):
    project.write({"templates/scale.glsl": shader, "params/scale.ops.yaml": definition})
    return shadergen.build(project.root, output=project.output, config=False)


def test_the_definitions_that_the_faults_start_from_are_right(project):
    assert not build(project, SHADER, OP + BACKWARD).diagnostics
    assert list(op_definitions(project.registry())) == ["back", "scale"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_at_its_line(project, fault):
    old, new, line, message = FAULTS[fault]
    sources = (SHADER, OP.replace(old, new)) if old in OP else (SHADER.replace(old, new), OP)
    with pytest.raises(shadergen.BuildError) as raised:
        build(project, *sources)
    places = [each.where for each in raised.value.diagnostics if message in str(each)]
    assert places, raised.value
    assert places[0].path.endswith("scale.ops.yaml")
    assert places[0].line == line, raised.value


def test_every_registered_shader_is_checked(project):
    other = SHADER.replace("catchall", "mali").replace("float gain;", "float gain; int k;")
    project.write({"templates/scale_mali.glsl": other})
    with pytest.raises(shadergen.BuildError, match="does not fit the shader scale_mali: nothing"):
        build(project, SHADER, OP)


def test_a_step_cannot_read_what_none_has_written(project):
    step = "    - {op: scale, global_size: 1, constants: {size: [N, C], gain: -3.4e38}, bindings: %s}\n"
    head = OP.partition("  attrs")[0] + "  temporaries: {t: 'T[N, C]'}\n  steps:\n"
    fill, use = step % "{t: y, y: null}", step % "{t: x, x: null}"
    assert not build(project, SHADER, head + fill + use).diagnostics
    with pytest.raises(shadergen.BuildError, match=r"yaml:9:.*reads 't' before any writes it"):
        build(project, SHADER, head + use + fill)


def test_a_named_workgroup_size_is_set_once_and_reaches_cpp(project):
    shader = SHADER.replace("void", "layout(constant_id = 0) const uint WG = 1;\nvoid")
    fed = OP.replace("gain: gain}", "gain: gain, WG: 32}") + "  requires: [N == N]\n"
    with pytest.raises(shadergen.BuildError, match="both local_size and the constant 'WG'"):
        build(project, shader, fed)
    build(project, shader, fed.replace(END, ""))
    body = "auto step = shader_registry::ops::scale({13, 5}).steps[0];\n"
    body += "CHECK(step.local_size[0] == 32 && step.group_count[0] == 3);"
    project.cpp(body, head='#include "shader_registry_ops.h"')


def test_a_specialization_constant_that_one_shader_misnames(project):
    shader = SHADER.replace("void", "layout(constant_id = 1) const int k = 1;\nvoid")
    project.write(
        {"templates/mali.glsl": shader.replace("catchall", "mali").replace(" k ", " kk ")}
    )
    (warning,) = build(project, shader, OP.replace("gain: gain}", "gain: gain, k: 2}")).diagnostics
    assert "specialization constant 1 is int k in scale and int kk in mali" in warning.message


def test_a_size_that_hides_a_parameter(project):
    project.write({"params/scale.yaml": "scale: {parameter_names_with_default_values: {C: 4}}"})
    (warning,) = build(project, SHADER, OP).diagnostics
    assert "hides the shader's parameter" in warning.message and warning.where.line == 4
    assert not build(project, SHADER, OP.replace("x: T[N, C]", "x: T[N, C + 0]")).diagnostics


def test_coverage_reaches_the_steps_and_their_workgroups(project):
    definitions = {"params/scale.ops.yaml": OP + BACKWARD, "templates/scale.glsl": SHADER}
    settings = "[profiles.small]\nlimits = {maxComputeWorkGroupInvocations = %d}\n[coverage]\nback = ['float']"
    project.write({**definitions, "shadergen.toml": settings % 64}).build()
    stderr = project.write({"shadergen.toml": settings % 32}).fails()
    assert "the local_size of scale needs maxComputeWorkGroupInvocations of 64" in stderr


def test_diff_names_what_changed_in_a_definition(project):
    build(project, SHADER, OP)
    project.output.rename(project.root / "old")
    build(project, SHADER, OP.replace("1.0", "5.0").replace("N * C", "1") + BACKWARD)
    printed = project.run("diff", "old", "generated").stdout
    assert "back: added\n  scale: changed in attrs, backward, global_size" in printed


def test_an_op_defined_twice_names_both_places(project):
    project.write({"params/again.ops.yaml": OP})
    with pytest.raises(shadergen.BuildError, match=r"(?s)scale\.ops.*twice.*again\.ops\.yaml:1"):
        build(project, SHADER, OP)


@pytest.mark.parametrize(
    ("layout", "element", "dense"),
    [
        ("std430", "vec3", False),
        ("std140", "float", False),
        ("scalar", "vec3", True),
        ("std430", "mat2", True),
    ],
)
def test_a_buffer_with_padding_is_refused(project, layout, element, dense):
    project.write(
        {
            "templates/f.glslt": "#extension GL_EXT_scalar_block_layout : require\n// REGISTER_FOR = (f, float)\n"
            f"layout(binding = 0, {layout}) buffer Y {{ {element} y[]; }};\nvoid main() {{}}",
            "params/f.ops.yaml": "f: {outputs: {y: 'float[12]'}, global_size: 1}",
        }
    )
    assert ("has padding" in project.run("build", status=0 if dense else 1).stderr) != dense
