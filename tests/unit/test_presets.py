import pytest

from shadergen import BuildError

EXPLICIT = "#extension GL_EXT_shader_explicit_arithmetic_types_"


def words(render, template, preset, params=""):
    return [
        " ".join(each.source.split()) for each in render(template, params, preset=preset).values()
    ]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("buffer_scalar_type('bool')", "uint8_t"),
        ("buffer_scalar_type('int32')", "int"),
        ("buffer_gvec_type('half', 2)", "f16vec2"),
        ("buffer_gvec_type('int64', 4)", "ivec4"),
        ("buffer_gvec_type('double', 1)", "float64_t"),
        ("gvec_type('uint8', 3)", "uvec3"),
        ("texel_load_type('int8', 'BUFFER')", "i8vec4"),
        ("texel_load_component_type('half', 'texture3d')", "float"),
        ("accum_vec_type('half')", "vec4"),
        ("get_higher_precision_dtype('int64', 'half')", "half"),
        ("get_higher_precision_dtype('uint', 'int')", "int32"),
        (
            "IMAGE_T[2]['int16'] + SAMPLER_T[3]['bool'] + IMAGE_FORMAT['int64']",
            "iimage2Dusampler3Drgba32i",
        ),
        ("get_pos[2]('p')", "p.xy"),
        ("macro_define('PRECISION')", "#define PRECISION highp"),
        ("define_active_storage_type('Texture2D')", "#define USING_TEXTURE2D"),
        ("define_required_extensions('texture3d', 'half')", ""),
        ("define_required_extensions('double')", f"{EXPLICIT}float64 : require"),
        ("define_explicit_type_extensions(['bool', 'float'])", f"{EXPLICIT}int8 : require"),
        (
            "layout_declare_tensor(4, 'r', 'x', 'half', 'buffer', is_scalar_array=False, vec_size=2)",
            "layout(set = 0, binding = 4) buffer PRECISION restrict readonly xBuffer { f16vec2 x[]; };",
        ),
        (
            "layout_declare_tensor(B, 'rw', 'x', 'int8', 'texture2d')",
            "layout(set = 0, binding = 0, rgba8i) uniform PRECISION restrict iimage2D x;",
        ),
        (
            "layout_declare_ubo(1, 'int', 'a', 'vec2', 'b')",
            "layout(set = 0, binding = 1) uniform PRECISION restrict readonly a_b_UBO { int a; vec2 b; };",
        ),
    ],
)
def test_executorch_helpers(render, call, expected):
    assert words(render, f"${{{call}}}", "executorch") == [expected]


def test_counters_start_anew_for_each_variant(render):
    template = "${layout_declare_spec_const(C, 'int', 'a', 0)} ${B} ${C}"
    found = words(render, template, "executorch", "k: {shader_variants: [NAME: a, NAME: b]}")
    assert found == ["layout(constant_id = 3) const int a = 0; [0] [4]"] * 2


def test_presets_keep_bare_names_and_halve_backslashes(render):
    assert words(render, 'a $PRECISION $$ "\\\\n" \\', "pytorch") == ['a $PRECISION $$ "\\n" \\']


def test_pytorch_derives_format_from_dtype(render):
    params = "k: {generate_variant_forall: {DTYPE: [float, int, uint8, float32]}}"
    assert words(render, "${FORMAT}", "pytorch", params) == [
        "rgba16f",
        "rgba32i",
        "rgba8ui",
        "rgba32f",
    ]


def test_any_statement_runs_under_a_preset(render):
    with pytest.raises(BuildError, match=r"k.glsl:2: error: no such packing"):
        render("$if True:\n  $raise Exception('no such packing')", preset="executorch")
