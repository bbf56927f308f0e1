import json
import pickle
import struct

import pytest

from shadergen.diagnostics import BuildError
from shadergen.registry.interface import read_interface
from shadergen.wgsl.limits import DEFAULTS
from shadergen.wgsl.reflect import reflect

BUFFER = "@group(0) @binding(0) var<storage> b: S;"


def read(source):
    data = json.loads(reflect(source))
    del data["stage"], data["entry_points"]
    return read_interface(data)


@pytest.mark.parametrize(
    ("name", "alignment", "size"),
    [
        ("f16", 2, 2),
        ("atomic<u32>", 4, 4),
        ("vec2h", 4, 4),
        ("vec3<f16>", 8, 6),
        ("vec2i", 8, 8),
        ("vec3f", 16, 12),
        ("vec4<u32>", 16, 16),
        ("mat3x2f", 8, 24),
        ("mat2x3<f32>", 16, 32),
        ("mat3x3h", 8, 24),
        ("mat4x2h", 4, 16),
        ("array<vec3f, 3>", 16, 48),
        ("array<array<f16, 3>, 3>", 2, 18),
    ],
)
def test_alignment_and_size(name, alignment, size):
    (binding,) = read(f"enable f16; struct S {{ a: f16, b: {name} }} {BUFFER}").bindings
    assert (binding.members[1].offset, binding.members[1].size) == (alignment, size)


def test_structs_with_attributes_and_aliases_in_any_order():
    (binding,) = read(f"""{BUFFER}
        struct S {{ a: u32, inner: Pair, @size(20) c: f32, d: f32, rest: array<Inner>, }}
        alias Pair = array<Inner, N>;
        struct Inner {{ x: vec3f, y: f32, @align(16 * N) z: mat2x2f }}
        const N = 2;""").bindings
    layout = [(m.offset, m.size) for m in binding.members]
    assert layout == [(0, 4), (32, 128), (160, 20), (180, 4), (192, 0)]
    rest = binding.members[-1]
    assert (rest.type, rest.array, rest.array_strides, binding.size) == ("Inner", (0,), (64,), 192)
    assert [(m.offset, m.matrix_stride) for m in rest.members] == [(0, 0), (12, 0), (32, 8)]


def test_a_packed_block_has_the_size_of_its_struct():
    (binding,) = read("struct S { v: vec3f } @group(0) @binding(0) var<uniform> u: S;").bindings
    assert binding.pack(v=[1, 2, 3]) == struct.pack("<4f", 1, 2, 3, 0)


def test_kinds_of_binding():
    found = read("""requires readonly_and_readwrite_storage_textures;
        @group(1) @binding(0) var<storage, read_write> 数: array<vec2u>;
        @group(0) @binding(0) var a: texture_2d_array<i32>;
        @group(0) @binding(1) var b: texture_depth_cube;
        @group(0) @binding(2) var c: texture_storage_3d<rgba16uint, read_write>;
        @group(0) @binding(3) var d: sampler_comparison;""")
    assert [(b.type, b.access, b.dim, b.format, b.scalar) for b in found.bindings] == [
        ("sampled_image", "read", "2DArray", "", "int"),
        ("sampled_image", "read", "Cube", "", "float"),
        ("storage_image", "read_write", "3D", "rgba16ui", "uint"),
        ("sampler", "read", "", "", ""),
        ("storage_buffer", "read_write", "", "", ""),
    ]
    assert [(m.name, m.scalar, m.shape) for m in found.bindings[-1].members] == [
        ("数", "uint", (2,))
    ]
    assert found.required_features == ("texture-formats-tier2",)
    assert found.required_extensions == ("readonly_and_readwrite_storage_textures",)


@pytest.mark.parametrize(
    ("expression", "kind", "value"),
    [
        ("1 + 2 * 3 - 4 - 1", "int", 2),
        ("-7 / 2 * 10 + -7 % 2", "int", -31),
        ("2--1", "int", 3),
        ("(1 << 40) >> 38", "int", 4),
        ("~0u", "uint", 2**32 - 1),
        ("0x1f + 0x10u", "uint", 47),
        ("0x1.8p1f + .5 + 1e1 + 2.", "float", 15.5),
        ("f16(2049)", "float16_t", 2048),
        ("1 < 2 && 4 > 3", "bool", True),
        ("false && 1 / 0 == 0", "bool", False),
        ("u32(ceil(10.0 / 4)) + clamp(9, 1, 4)", "uint", 7),
        ("(vec3(vec2(1, 2), 3u) * 2).zy[1]", "uint", 4),
        ("array(1, 2.5)[0] + mat2x2(1, 2, 3, 4)[1].x / 2", "float", 2.5),
        ("S(1, vec2(2, 3)).b.y + S().a", "int", 3),
        ("select(1, 2, all(vec2(1) < vec2(2)))", "int", 2),
        ("bitcast<u32>(1.0f)", "uint", 0x3F800000),
        ("firstLeadingBit(40u) + countOneBits(7u)", "uint", 8),
        ("extractBits(0xf0, 4, 4)", "int", -1),
        ("insertBits(0xffu, 2u, 4, 4)", "uint", 0x2F),
        (
            "cross(vec3f(1, 0, 0), vec3(0, 1, 0)).z + ldexp(1.5, 2) + smoothstep(0, 2, 1)",
            "float",
            7.5,
        ),
    ],
)
def test_constant_expressions(expression, kind, value):
    source = f"enable f16; override o = c; const c = {expression}; struct S {{ a: i32, b: vec2i }}"
    (constant,) = read(source).spec_constants
    assert (constant.type, constant.default) == (kind, value)


def test_sizes_follow_overrides():
    found = read("""override rows = 2 * width; @id(7) override width = 8u; override depth: u32;
        var<workgroup> tile: array<f32, max(rows, 4) + 1>;
        var<workgroup> flag: bool;
        @compute @workgroup_size(width, 2, depth) fn main() { tile[0] = f32(flag); }""")
    constants = [(c.name, c.id, c.default) for c in found.spec_constants]
    assert constants == [("width", 7, 8), ("rows", 65536, 16), ("depth", 65538, 0)]
    assert (found.local_size, found.local_size_ids) == ((8, 2, 1), (7, None, 65538))
    given = ({}, {7: 16}, {7: 16, 65536: 0}, {65536: 7})
    assert [found.shared_memory_at(each) for each in given] == [96, 160, 48, 48]


def test_limits_count_what_each_entry_point_uses():
    source = """
        @group(0) @binding(0) var<storage> a: u32;
        @group(0) @binding(0) var<storage> b: u32;
        @group(1) @binding(0) var<storage> c: u32;
        @group(3) @binding(0) var<uniform> hidden: u32;
        var<workgroup> w: array<u32, 5>;
        fn helper(hidden: u32) -> u32 { let c = c; return c + hidden; }
        @compute @workgroup_size(128) fn other() { _ = w; _ = b; }
        @compute @workgroup_size(4, 8) fn main() {
          for (var hidden = 0; hidden < 1; hidden++) { let b = helper(a); _ = b; }
        }"""
    found = read(source)
    assert json.loads(reflect(source))["entry_points"] == ["other", "main"]
    assert (len(found.bindings), found.local_size, found.shared_memory) == (4, (4, 8, 1), 0)
    assert dict(found.required_limits) == {
        "maxBoundDescriptorSets": 2,
        "maxComputeSharedMemorySize": 32,
        "maxComputeWorkGroupInvocations": 128,
        "maxComputeWorkGroupSize[0]": 128,
        "maxComputeWorkGroupSize[1]": 8,
        "maxPerStageDescriptorStorageBuffers": 2,
    }
    assert dict(found.required_limits).keys() <= DEFAULTS.keys()


def test_a_graphics_stage():
    source = """struct Out { @builtin(position) p: vec4f, @location(2) uv: vec2f }
        @vertex fn v(@location(1) at: vec3f, @builtin(vertex_index) i: u32) -> Out { return Out(); }"""
    found = read(source)
    assert json.loads(reflect(source))["stage"] == "vert"
    assert [(v.location, v.name) for v in found.inputs + found.outputs] == [(1, "at"), (2, "uv")]


@pytest.mark.parametrize(
    "source",
    [
        "/* a /* b */ c */ // d /*\nconst block = 1;",
        "fn f() { var a: array<vec2<i32>,2>= array<vec2<i32>, (4 >> 1)>(); a[0].x >>= 1u; }",
        "fn f(a: i32) { _ = select(a, a, a < 1 || a > 2); _ = array<i32, select(1, 2, 2 > 1)>(); }",
        "alias f16 = f32; var<private> vec3h: f16; fn f() { _ = vec3h; }",
        "fn f() { @diagnostic(off, derivative_uniformity) if true {} ; switch 1 { case 1, default, {} } }",
        "enable some_extension; var<private> m: its_type<f32, 8, 8>;",
        "const unneeded = transpose(mat2x2f()); const_assert unneeded[0].x == 0;",
    ],
)
def test_valid_text_is_accepted(source):
    assert read(source).bindings == ()


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("fn f() {\n  let é = §;\n}", "expected an expression, found ';'"),
        ("fn f() {\n  let a = 1§ // why\n  let b = 2;\n}", "expected ';', found 'let'"),
        ("fn f() {\n  g(1§;\n}", "expected ')' or ',', found ';'"),
        ("fn f() {\n  g();§\n\n", "expected a statement or '}', found the end of the text"),
        ("§garbage", "expected a declaration, found 'garbage'"),
        ("\n§/* /* */", "this comment is never closed"),
        ("§#define A", "unexpected character '#'"),
        ("const a§\N{EM DASH}b = 1;", "unexpected character '\N{EM DASH}'"),
        ("const a = §012;", "'012' is not a number"),
        ("const §filter = 1;", "'filter' is a reserved word"),
        ("const a = b && c == d §|| e;", "mixing '&&' and '||' needs parentheses"),
        ("const a = 1 + 2 §<< 3;", "mixing '+' and '<<' needs parentheses"),
        ("const a = 1 & 2 §== 3;", "mixing '&' and '==' needs parentheses"),
        ("fn f() { var a: §float; }", "unknown type 'float'"),
        ("fn f() { _ = §1h; }", "'1h' needs 'enable f16;' at the top of the shader"),
        ("alias A = vec2<§f16>;", "'f16' needs 'enable f16;' at the top of the shader"),
        ("fn f(a: u32) { let §a = 1; }", "'a' is declared twice"),
        ("fn §f() { g(); } fn g() { f(); }", "'f' depends on itself: f -> g -> f"),
        ("alias A = array<f32, §N>;", "unknown name 'N'"),
        ("alias A = array<f32, §2 - 2>;", "an array's length must be at least 1, not 0"),
        ("const N = §1 / 0; alias A = array<f32, N>;", "cannot compute this expression: it divides by zero"),
        ("struct S { @§align(3) a: f32 }", "@align must be a power of two, not 3"),
        ("struct S { @size(§8) a: vec3f }", "@size must be at least 12, not 8"),
        ("var<uniform> §u: f32;", "'u' needs @group and @binding"),
        ("@id(1) override a = 1; @id(1) override §b = 1;", "'b' and 'a' have the same @id"),
        ("@compute fn §f() {}", "'f' needs @workgroup_size, with one to three sizes"),
        ("const N = 6; const_assert §N % 4 == 0;", "this const_assert fails"),
        pytest.param(f"§const a = {'-(' * 5000}1{')' * 5000};", "the shader is nested too deeply", id="deep"),
    ],
)  # fmt: skip
def test_errors_name_place_and_cause(marked, message):
    with pytest.raises(BuildError) as caught:
        reflect(marked.replace("§", ""))
    (error,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    lines = marked.partition("§")[0].split("\n")
    assert (error.message, *error.where[1:]) == (message, len(lines), len(lines[-1]) + 1)
