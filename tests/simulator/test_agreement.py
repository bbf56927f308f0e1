"""The simulator against lavapipe."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device, Sampler
from simulator import programs
from support import run

PROGRAMS = int(os.environ.get("PROGRAMS", 6))
SEED = int(os.environ.get("SEED", 0))


def with_subgroups(env, size):
    return {**env, "LP_NATIVE_VECTOR_WIDTH": str(32 * size), "MESA_SHADER_CACHE_DISABLE": "true"}


@pytest.mark.linux
@pytest.mark.parametrize(("size", "level"), [(4, "none"), (8, "performance"), (16, "none")])
def test_random_programs(project, current_vulkan, size, level):
    seeds = [f"{SEED} {size} {number}" for number in range(PROGRAMS)]
    project.write(
        {f"templates/p{n}.comp": programs.Writer(s).shader() for n, s in enumerate(seeds)}
    )
    project.build("-O", level, "--target-env", "vulkan1.2")
    env = with_subgroups(current_vulkan, size)
    done = run([sys.executable, programs.__file__, project.output], env=env)
    assert json.loads(done.stdout) == [size, PROGRAMS, []]


@pytest.mark.linux
@pytest.mark.parametrize("size", [4, 8, 16])
def test_every_shader_of_the_library(library, current_vulkan, size):
    script = Path(__file__).with_name("library_cases.py")
    done = run([sys.executable, script, library.output], env=with_subgroups(current_vulkan, size))
    assert json.loads(done.stdout) == [size, sorted(library.registry().names())]


# Each gives a vec4, from a, b and c between -2 and 2, p above 0, the words u, and the matrix m.
EXPRESSIONS = """
round(a); roundEven(floor(a * 2) / 2); trunc(a); abs(a); sign(a); floor(a); ceil(a); fract(a);
radians(a); degrees(a); sin(a); cos(a); tan(a / 2); asin(a / 2); acos(a / 2); atan(a); atan(a, b);
sinh(a); cosh(a); tanh(a); asinh(a); acosh(p + 1); atanh(a / 3); pow(p, a); exp(a); log(p); exp2(a);
log2(p); sqrt(p); inversesqrt(p); mod(a, p); min(a, b); max(a, b); clamp(a, -p, p); mix(a, b, c);
mix(a, b, lessThan(a, c)); step(a, b); smoothstep(a, a + p, b); fma(a, b, c); split(a); scaled(a);
ldexp(a, ivec4(b)); vec4(length(a), distance(a, b), dot(a, b), length(a.x)); normalize(a);
vec4(cross(a.xyz, b.xyz), 0); faceforward(a, b, c); reflect(a, b); refract(a, normalize(b), 0.5);
m * a; a * m; (m * outerProduct(a, b))[2]; transpose(m)[1]; inverse(m)[3]; vec4(determinant(m));
vec4(mat2x3(m) * a.xy, 0); vec4(a.xyz * mat2x3(m), (mat3x2(m) * mat2x3(m))[1]); (m * 2.0)[int(p.x)];
unpackSnorm4x8(u.x); unpackUnorm4x8(u.y); vec4(unpackSnorm2x16(u.x), unpackUnorm2x16(u.y));
unpackSnorm4x8(packSnorm4x8(a)); unpackUnorm4x8(packUnorm4x8(a)); vec4(ivec4(a * 9)); vec4(u);
vec4(unpackHalf2x16(packHalf2x16(floor(a.xy * 64))), unpackSnorm2x16(packSnorm2x16(a.zw)));
vec4(ivec4(u)); vec4(f16vec4(floor(a * 8)) * f16vec4(floor(b * 8))); vec4(dvec4(a) / dvec4(p));
vec4(isnan(a.x), isinf(exp(p.x * 99 + 99)), any(equal(a, a.wyzx)), all(notEqual(a, b))); carries(u);
vec4(unpackDouble2x32(packDouble2x32(u.xy)), 0, 0); block.rows * a.xyz; block.items[u.x & 1u].v;
vec4(block.columns[1][u.y & 1u], block.items[1].f, block.rows[2].y, z.length())
""".replace("\n", " ").split(";")
TABLE = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8) in;
layout(binding = 0) writeonly buffer Y { vec4 y[]; };
layout(binding = 1) readonly buffer X { vec4 x[]; };
layout(binding = 2) readonly buffer Z { uvec4 z[]; };
struct Item { float f; vec4 v; };
layout(binding = 3) uniform Block { layout(row_major) mat3x4 rows; mat2 columns; Item items[2]; } block;
vec4 split(vec4 v) { vec4 whole; const vec4 rest = modf(v, whole); return whole * 7 + rest; }
vec4 scaled(vec4 v) { ivec4 power; const vec4 rest = frexp(v, power); return rest + power; }
vec4 carries(uvec4 u) {
  uint carry, borrow, high, low; int signed_high, signed_low;
  uaddCarry(u.x, u.y, carry); usubBorrow(u.x, u.y, borrow);
  umulExtended(u.x, u.y, high, low); imulExtended(int(u.x), int(u.y), signed_high, signed_low);
  return vec4(carry + 2 * borrow, high, low, signed_high);
}
void main() {
  const uint i = gl_GlobalInvocationID.x, n = gl_NumWorkGroups.x * 8;
  const vec4 a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2], p = abs(c) + 0.1;
  const uvec4 u = z[i];
  const mat4 m = mat4(a, b, c, p) + mat4(9);
"""


@pytest.fixture(scope="module")
def devices(toolchain):
    with Device("llvmpipe") as real:
        yield real, Device("simulator")


@pytest.mark.parametrize("level", ["none", "performance"])
def test_arithmetic_and_layouts(project, devices, level):
    lines = [f"  y[{at} * n + i] = {each};" for at, each in enumerate(EXPRESSIONS)]
    project.write({"templates/k.comp": TABLE + "\n".join(lines) + "\n}\n"}).build("-O", level)
    rng = np.random.default_rng(3)
    x, block = rng.uniform(-2, 2, (96, 4)).astype("f4"), rng.uniform(-2, 2, 40).astype("f4")
    z = rng.integers(2**32, size=(32, 4), dtype="u4")
    found = [np.zeros((len(lines), 32, 4), "f4") for _ in devices]
    for device, y in zip(devices, found, strict=True):
        shadergen.load(project.module(), device=device).run("k", [y, x, z, block], 32)
    close = np.isclose(*found, rtol=1e-3, atol=1e-3).all(axis=(1, 2))
    assert [each for each, same in zip(EXPRESSIONS, close, strict=True) if not same] == []


@pytest.mark.parametrize("format", ["rgba32f", "rg16f", "rgba8", "r8_snorm"])
@pytest.mark.parametrize("filter", ["nearest", "linear"])
def test_images_and_samplers(project, devices, format, filter):
    project.write({"templates/k.comp": f"""
        #version 450
        layout(binding = 0, {format}) writeonly uniform image2D copy;
        layout(binding = 1) uniform sampler2D source;
        layout(binding = 2) writeonly buffer Y {{ vec4 y[]; }};
        void main() {{
          const ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = textureSize(source, 0);
          imageStore(copy, at, texelFetch(source, at % size, 0) * 0.75);
          y[at.y * 9 + at.x] = textureLod(source, (vec2(at) - 2.3) / size, 0);
        }}
    """}).build()  # fmt: skip
    dtype = {"rgba32f": "f4", "rg16f": "f2", "rgba8": "u1", "r8_snorm": "i1"}[format]
    channels = len(format) - len(format.lstrip("rgba"))
    texels = (np.random.default_rng(1).integers(1, 30, (3, 5, channels)) * 4).astype(dtype)
    for address in ("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border"):
        found = []
        for device in devices:
            y, copy = np.zeros((9, 9, 4), "f4"), device.image(texels * 0, format)
            source = device.image(texels, format), Sampler(filter, address)
            shadergen.load(project.module(), device=device).run("k", [copy, source, y], (9, 9))
            found.append((copy.numpy(), y[..., :channels]))
        assert np.array_equal(found[0][0], found[1][0])
        assert np.allclose(found[0][1], found[1][1], rtol=0.02, atol=0.01), address


def test_addresses_and_arrays_of_descriptors(project, devices):
    project.write({"templates/k.comp": """
        #version 450
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(local_size_x = 4) in;
        layout(buffer_reference) buffer Row { uint count; float values[]; };
        layout(binding = 0) buffer Rows { Row rows[]; };
        layout(binding = 1) buffer Part { float values[]; } parts[2];
        void main() {
          const uint i = gl_LocalInvocationID.x, g = gl_WorkGroupID.x;
          Row row = rows[i & 1];
          parts[g].values[i] = Row(uint64_t(row) + 16).values[i] + parts[g].values.length();
          atomicAdd(row.count, i + 1);
        }
    """}).build("--target-env", "vulkan1.2")  # fmt: skip
    found = []
    for device in devices:
        rows = [device.array(np.arange(12, dtype="f4") * scale) for scale in (1, 10)]
        parts = [np.zeros(4, "f4"), np.zeros(8, "f4")]
        addresses = np.array([row.address for row in rows], "u8")
        shadergen.load(project.module(), device=device).run("k", [addresses, parts], 8)
        found.append(
            [each.tolist() for each in (*parts, *(row.numpy().view("u4") for row in rows))]
        )
    assert found[0] == found[1] and found[0][0] == [9, 64, 11, 84]


MATRICES = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) readonly buffer A { float16_t a[]; };
layout(binding = 2) readonly buffer B { f16vec4 b[]; };
"""


@pytest.mark.parametrize("size", [4, 32])
def test_cooperative_matrices_give_numpy_s_product(project, size):
    project.write({"templates/k.comp": MATRICES + """
        void main() {
          coopmat<float16_t, gl_ScopeSubgroup, 8, 16, gl_MatrixUseA> left;
          coopmat<float16_t, gl_ScopeSubgroup, 16, 4, gl_MatrixUseB> right;
          coopMatLoad(left, a, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
          coopMatLoad(right, b, 0, 4, gl_CooperativeMatrixLayoutColumnMajor);
          #define SUMS coopmat<float, gl_ScopeSubgroup, 8, 4, gl_MatrixUseAccumulator>
          SUMS sums = coopMatMulAdd(left, right, SUMS(1.0)) * 2.0;
          for (int i = 0; i < sums.length(); ++i) sums[i] -= 3.0;
          coopMatStore(sums, y, 0, 4, gl_CooperativeMatrixLayoutRowMajor);
        }
    """}).build("--target-env", "vulkan1.3")  # fmt: skip
    rng, y = np.random.default_rng(2), np.zeros((8, 4), "f4")
    a, b = (rng.integers(-4, 5, shape).astype("f2") for shape in ((8, 16), (4, 16)))
    lib = shadergen.load(project.module(), device=Device("simulator", subgroup_size=size))
    lib.run("k", [y, a, b], 32)
    assert np.array_equal(y, (a @ b.T + 1) * 2 - 3)


def test_tensor_addressing_gives_numpy_s_result(project):
    head = MATRICES.replace("layout(local", """#extension GL_NV_cooperative_matrix2 : require
#extension GL_EXT_buffer_reference : require
layout(local""")  # fmt: skip
    project.write({"templates/k.comp": head + """
        layout(buffer_reference, buffer_reference_align = 2) buffer Block { float16_t scale, shift; };
        float16_t decode(const in Block block, const in uint at[2], const in uint part[2]) {
          return block.scale * float16_t(part[1]) + block.shift;
        }
        float plus(const in float p, const in float q) { return p + q; }
        float with_row(const in uint row, const in uint column, const in float v) { return v + row; }
        #define LAYOUT tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>
        #define NEW createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV)
        void main() {
          coopmat<float16_t, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseA> left;
          coopmat<float16_t, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseB> right;
          LAYOUT blocks = setTensorLayoutDimensionNV(setTensorLayoutBlockSizeNV(NEW, 1, 4), 6, 16);
          LAYOUT plain = setTensorLayoutDimensionNV(NEW, 5, 16);
          coopMatLoadTensorNV(left, a, 0, sliceTensorLayoutNV(blocks, 1, 16, 0, 16), decode);
          coopMatLoadTensorNV(right, b, 0, sliceTensorLayoutNV(plain, 0, 16, 0, 16),
                              createTensorViewNV(2, false, 1, 0));
          #define SUMS coopmat<float, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseAccumulator>
          SUMS sums = coopMatMulAdd(left, right, SUMS(0.0)), totals;
          coopMatReduceNV(totals, sums, gl_CooperativeMatrixReduceRowNV, plus);
          coopMatPerElementNV(sums, sums + totals, with_row);
          coopMatStoreTensorNV(sums, y, 0,
              sliceTensorLayoutNV(setTensorLayoutDimensionNV(NEW, 5, 5), 0, 16, 0, 16));
        }
    """}).build("--target-env", "vulkan1.3")  # fmt: skip
    rng, y = np.random.default_rng(2), np.zeros((5, 5), "f4")
    blocks, b = (rng.integers(-3, 4, shape).astype("f2") for shape in ((6, 4, 2), (5, 16)))
    shadergen.load(project.module(), device="simulator").run("k", [y, blocks, b], 32)
    product = (blocks[1:, :, :1] * np.arange(4) + blocks[1:, :, 1:]).reshape(5, 16) @ b.T
    assert np.array_equal(y, product + product.sum(1, keepdims=True) + np.c_[:5])


def test_dot_products_and_small_floats_give_numpy_s_result(project):
    project.write({"templates/k.comp": """
        #version 450
        #extension GL_EXT_integer_dot_product : require
        #extension GL_EXT_bfloat16 : require
        layout(binding = 0) buffer Y { ivec4 y[]; };
        void main() {
          const ivec4 v = y[gl_GlobalInvocationID.x];
          y[gl_GlobalInvocationID.x] = ivec4(
              dotPacked4x8EXT(v.x, v.y), dotPacked4x8EXT(v.x, uint(v.y)),
              dotPacked4x8AccSatEXT(v.x, v.x, 2147480000), float(bfloat16_t(float(257 + 2 * (v.z & 1)))));
        }
    """}).build("--target-env", "vulkan1.3")  # fmt: skip
    given = np.random.default_rng(2).integers(-(2**31), 2**31, (20, 4), "i4")
    a, b = (given[:, [at]].copy().view("i1").astype(int) for at in (0, 1))
    shadergen.load(project.module(), device="simulator").run("k", [y := given.copy()], 20)
    saturated = np.minimum((a * a).sum(1) + 2147480000, 2**31 - 1)
    expected = [(a * b).sum(1), (a * (b % 256)).sum(1), saturated, 256 + 4 * (given[:, 2] & 1)]
    assert y.T.tolist() == np.array(expected).tolist()
