"""Constants and workgroups that a driver would take, and give wrong results with."""

import os
import sys

import numpy as np
import pytest

import shadergen
from support import CHECK, Project, run, warnings_of

HEAD = """#version 450
#extension GL_EXT_buffer_reference : enable
#extension GL_EXT_scalar_block_layout : enable
layout(constant_id = 0) const uint N = 2;
layout(binding = 0) buffer Y { float y[]; };
struct Open { float first; float terms[N]; };
struct Closed { float terms[N]; float last; };
"""
BUFFER = "layout(binding = 1) buffer B"
# The declaration, what is read of it, and the largest N that fits.
GROWING = {
    "plain": (BUFFER + " { float terms[N]; float total; } b;", "b.total", 2),
    "padded": (BUFFER + " { float terms[N]; vec4 total; } b;", "b.total.x", 4),
    "placed": (BUFFER + " { float terms[N]; layout(offset = 20) float total; } b;", "b.total", 5),
    "derived": (BUFFER + " { float terms[N + 1]; vec4 total; } b;", "b.total.x", 3),
    "inner": (BUFFER + " { Closed one; } b;", "b.one.last", 2),
    "outer": (BUFFER + " { Open one; float total; } b;", "b.total", 2),
    "single": (BUFFER + " { Open some[1]; float total; } b;", "b.total", 2),
    "elements": (BUFFER + " { Open some[3]; } b;", "b.some[1].first", 2),
    "endless": (BUFFER + " { Open some[]; } b;", "b.some[1].first", 2),
    "rows": (BUFFER + " { float terms[N][2]; vec4 total; } b;", "b.total.x", 2),
    "tight": (
        "struct S { double d; float f; };"
        "layout(binding = 1, scalar) buffer B { S terms[N]; float total; } b;",
        "b.total",
        2,
    ),
    "uniform": ("layout(binding = 1) uniform B { float terms[N]; float total; } b;", "b.total", 2),
    "pushed": ("layout(push_constant) uniform B { float terms[N]; float total; } b;", "b.total", 2),
}
REFERENCE = "layout(buffer_reference) buffer R { float terms[N]; float total; };"
ONLY_BUILT = {"referred": (REFERENCE + BUFFER + " { R r; } b;", "b.r.total")}
HARMLESS = {
    "last": (BUFFER + " { float total; float terms[N]; } b;", "b.total"),
    "fixed": (BUFFER + " { float terms[2]; float total; } b;", "b.total"),
    "descriptors": (BUFFER + " { float total; float more; } b[N];", "b[0].total"),
    "unplaced": ("shared Closed b;", "b.last"),
}
MATRICES = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(binding = 0) readonly buffer X { float16_t x[]; };
layout(binding = 1) writeonly buffer Y { float16_t y[]; };
#define MATRIX(use) coopmat<float16_t, gl_ScopeSubgroup, 8, 8, use>
void main() {
  MATRIX(gl_MatrixUseA) a;
  MATRIX(gl_MatrixUseB) b;
  coopMatLoad(a, x, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(b, x, 64, 8, gl_CooperativeMatrixLayoutRowMajor);
  MATRIX(gl_MatrixUseAccumulator) c = coopMatMulAdd(a, b, MATRIX(gl_MatrixUseAccumulator)(0));
  coopMatStore(c, y, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
}
"""
TARGETS = """
product:
  parameter_names_with_default_values: {VK_VERSION: "1.3", SUBGROUP_SIZE: 0}
  shader_variants:
    - {NAME: product_new}
    - {NAME: product_old, VK_VERSION: "1.1"}
    - {NAME: product_sized, VK_VERSION: "1.1", SUBGROUP_SIZE: 8}
"""
PRODUCTS = ["product_new", "product_old", "product_sized"]
FACTORS = np.random.default_rng(21).integers(-4, 5, (2, 8, 8)).astype(np.float16)
PRODUCT_IN_PYTHON = """
import sys, numpy as np, shadergen
lib = shadergen.load(".")
x, y = np.fromfile("x", np.float16), np.zeros(64, np.float16)
for name in sys.argv[1:]:
    for local in [(8, 1), (16, 1), (4, 1), (12, 1), (4, 2)]:
        try:
            y[:] = 0
            lib.run(name, [x, y], local, local)
            print(y.tobytes().hex())
        except shadergen.DeviceError as error:
            print(error)
"""
IN_CPP = """
#include "shader_registry_device.h"
using namespace shader_registry;

int products(run::Device& device, const ShaderInfo& shader) {
  const run::Buffer x = device.buffer(256);
  std::FILE* file = std::fopen("x", "rb");
  CHECK(file && std::fread(x.data(), 1, 256, file) == 256 && std::fclose(file) == 0);
  for (const ops::Shape& local : {ops::Shape{8, 1}, {16, 1}, {4, 1}, {12, 1}, {4, 2}}) {
    const run::Buffer y = device.buffer(128);
    const run::Result result = device.run(run::dispatch(shader, local, {}, local), {x, y});
    if (result) for (unsigned char byte : y.read<unsigned char>()) std::printf("%02x", byte);
    std::puts(result.error.c_str());
  }
  return 0;
}

void lengths(run::Device& device, const ShaderInfo& shader) {
  for (double length = 1; length <= 6; ++length) {
    std::vector<ops::Constant> constants{{"N", {length}}};
    if (shader.push_constant_size != 0) constants = {constants[0], {"terms", {1, 2}}, {"total", {3}}};
    std::puts(device.context().prepare({run::dispatch(shader, {1}, constants)}).error.c_str());
  }
}

int main(int count, char** arguments) {
  run::Device device;
  CHECK(device);
  for (int at = 1; at < count; ++at) {
    const ShaderInfo& shader = *find(arguments[at]);
    if (std::string_view(shader.template_name) != "product") lengths(device, shader);
    else CHECK(products(device, shader) == 0);
  }
}
"""
LAYER = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}


@pytest.fixture(scope="module")
def built(toolchain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("refused")
    project = Project(folder / "project", folder / "cache")
    for name, (declaration, read, *_) in {**GROWING, **ONLY_BUILT, **HARMLESS}.items():
        source = f"{HEAD}{declaration}\nvoid main() {{ y[0] = {read} + float(N); }}\n"
        project.write({f"templates/{name}.comp": source})
    project.write({"templates/product.glsl": MATRICES, "params/product.yaml": TARGETS})
    project.write({"x": FACTORS.tobytes()}).build()
    return project


@pytest.fixture(scope="module")
def program(built):
    return built.program(CHECK + IN_CPP, "-lvulkan")


@pytest.mark.windows
def test_the_build_warns_of_each_array_that_can_run_into_something(built):
    result = built.build()
    assert all("terms" in message and "constant N" in message for message in warnings_of(result))
    places = {(os.path.basename(each["path"]), each["line"]) for each in result["diagnostics"]}
    lines = dict.fromkeys({**GROWING, **ONLY_BUILT}, 8)
    lines.update(inner=7, outer=6, single=6, elements=6, endless=6)
    assert places == {(f"{name}.comp", line) for name, line in lines.items()}


@pytest.mark.parametrize("name", GROWING)
def test_python_refuses_only_a_length_that_overlaps(built, shared_device, name):
    lib, most = shadergen.load(built.module(), device=shared_device), GROWING[name][2]
    y, pushed = np.zeros(1, np.float32), name == "pushed"
    resources = [y] if pushed else [y, np.full(64, 3, np.float32)]
    members = {"terms": [1, 2], "total": 3} if pushed else {}
    for length in (1, most):
        lib.run(name, resources, 1, constants={"N": length, **members})
        assert y == 3 + length
    with pytest.raises(ValueError, match=r"terms' overlaps"):
        lib.run(name, resources, 1, constants={"N": most + 1, **members})


@pytest.mark.linux
def test_cpp_refuses_the_same_lengths(built, program):
    said = run([program, *GROWING, *HARMLESS], env={**os.environ, **LAYER}).stdout.splitlines()
    limits = [most for _, _, most in GROWING.values()] + [6] * len(HARMLESS)
    assert [bool(line) for line in said] == [n > most for most in limits for n in range(1, 7)]
    assert all("overlap" in line for line in said if line)


@pytest.mark.linux
@pytest.mark.parametrize("language", ["python", "cpp"])
def test_cooperative_matrices_run_only_in_whole_subgroups(built, current_vulkan, request, language):
    env = {**current_vulkan, "LP_NATIVE_VECTOR_WIDTH": "256", "MESA_SHADER_CACHE_DISABLE": "true"}
    if language == "cpp":
        command, env = [request.getfixturevalue("program")], {**env, **LAYER}
    else:
        command = [sys.executable, "-c", PRODUCT_IN_PYTHON]
        env["SHADERGEN_VALIDATION"] = "1"
    done = run(
        [*command, *PRODUCTS], built.root, env={**env, "SHADERGEN_CACHE_DIR": str(built.cache)}
    )
    right, refusal = (FACTORS[0] @ FACTORS[1]).tobytes().hex(), "multiple of the subgroup size, 8"
    said = [refusal if refusal in line else line for line in done.stdout.splitlines()]
    assert said == [right, right, refusal, refusal, refusal] * len(PRODUCTS)
    assert done.stderr == ""
