"""What reflection asks of a device, and the SPIR-V that it must not refuse."""

import json

import pytest

from shadergen.registry.device import DeviceProfile
from shadergen.registry.interface import read_interface
from shadergen.spirv.reflect import reflect
from support import run

BASIC, ARITHMETIC = "VK_SUBGROUP_FEATURE_BASIC_BIT", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"
OUT = "layout(binding = 0) buffer Y { float y[]; };"
TIGHT = "{ vec3 v[2]; }"
TENSOR = "layout(binding = 1) uniform tensorARM<float, 2> t;"


def source(extensions, code):
    lines = [f"#extension GL_{name} : require" for name in extensions.split()]
    return "\n".join(["#version 460", *lines, code, "" if "main" in code else "void main() {}"])


@pytest.fixture
def interface(tmp_path):
    def compile_and_reflect(extensions, code, target="vulkan1.2", stage="comp"):
        path = tmp_path / f"k.{stage}"
        path.write_text(source(extensions, code))
        run(["glslc", f"--target-env={target}", path, "-o", tmp_path / "k.spv"])
        return read_interface(json.loads(reflect((tmp_path / "k.spv").read_bytes(), target)))

    return compile_and_reflect


# fmt: off
NEEDS = {
    "std430 uniform": ("EXT_scalar_block_layout", "layout(std430, binding = 0) uniform U { float f[2]; };",
                       {}, "uniformBufferStandardLayout"),
    "scalar covers std430": ("EXT_scalar_block_layout",
                             f"layout(std430, binding = 0) uniform U {{ float f[2]; }}; layout(scalar, push_constant) uniform P {TIGHT};",
                             {}, "scalarBlockLayout"),
    "a later element straddles": ("EXT_scalar_block_layout",
                                  "struct S { float a; vec2 b; }; layout(scalar, binding = 0) buffer B { S s[]; };",
                                  {}, "scalarBlockLayout"),
    "relaxed": ("EXT_scalar_block_layout", "layout(scalar, binding = 0) buffer B { float a; vec3 b; };",
                {"target": "vulkan1.0"}, "VK_KHR_relaxed_block_layout"),
    "reference": ("EXT_scalar_block_layout EXT_buffer_reference",
                  f"layout(buffer_reference, scalar) buffer R {TIGHT}; layout(push_constant) uniform P {{ R r; }};",
                  {}, "bufferDeviceAddress scalarBlockLayout"),
    "workgroup block": ("EXT_scalar_block_layout EXT_shared_memory_block", f"layout(scalar) shared S {TIGHT};", {},
                        "workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout VK_KHR_workgroup_memory_explicit_layout"),
    "small type beside a subgroup": ("KHR_shader_subgroup_arithmetic EXT_shader_explicit_arithmetic_types",
                                     OUT + "void main() { y[0] = subgroupAdd(float(float16_t(y[1]) * float16_t(y[2]))); }",
                                     {"target": "vulkan1.1"}, f"{BASIC} {ARITHMETIC} shaderFloat16 VK_KHR_shader_float16_int8"),
    "vertex store": ("", OUT, {"stage": "vert"}, "vertexPipelineStoresAndAtomics"),
    "vertex load": ("", OUT.replace("buffer", "readonly buffer"), {"stage": "vert"}, ""),
    "device clock": ("EXT_shader_realtime_clock", OUT + "void main() { y[0] = clockRealtime2x32EXT().x; }",
                     {}, "shaderDeviceClock VK_KHR_shader_clock"),
    "dynamic index": ("", "layout(binding = 0) buffer B { int i; } b[2]; void main() { b[b[0].i].i = 1; }",
                      {}, "shaderStorageBufferArrayDynamicIndexing"),
    "constant index": ("", "layout(binding = 0) buffer B { int i[2]; } b[2]; void main() { b[1].i[b[0].i[0]] = 1; }", {}, ""),
    "zeroed": ("EXT_null_initializer", "shared float s = {};", {},
               "shaderZeroInitializeWorkgroupMemory VK_KHR_zero_initialize_workgroup_memory"),
    "size by id": ("", "layout(local_size_x_id = 0) in;", {"target": "vulkan1.3"}, "maintenance4"),
    "float exchange": ("EXT_shader_atomic_float", "shared float s; void main() { atomicExchange(s, 1.0); }",
                       {}, "shaderSharedFloat32Atomics VK_EXT_shader_atomic_float"),
    "float min": ("EXT_shader_atomic_float2", OUT + "void main() { atomicMin(y[0], 1.0); }",
                  {}, "shaderBufferFloat32AtomicMinMax VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2"),
    "task": ("EXT_mesh_shader", "void main() { EmitMeshTasksEXT(1, 1, 1); }", {"stage": "task"},
             "taskShader meshShader VK_EXT_mesh_shader"),
    "printf": ("EXT_debug_printf", 'void main() { debugPrintfEXT("a"); }', {}, "VK_KHR_shader_non_semantic_info"),
}
# fmt: on


@pytest.mark.parametrize("case", NEEDS)
def test_a_shader_needs_this_and_no_more(interface, case):
    extensions, code, options, expected = NEEDS[case]
    found = interface(extensions, code, **options)
    assert {*found.required_features, *found.required_extensions} == set(expected.split())


def test_alternatives_stay_alternatives(interface):
    found = interface(*NEEDS["std430 uniform"][:2], target="vulkan1.1")
    assert found.alternatives == {
        "uniformBufferStandardLayout": ("scalarBlockLayout",),
        "VK_KHR_uniform_buffer_standard_layout": ("scalarBlockLayout",),
    }


def test_a_version_that_stands_in_for_an_extension_is_required(interface):
    found = interface("EXT_expect_assume", "void main() { assumeEXT(true); }", "vulkan1.4")
    assert found.required_extensions == ()
    assert dict(found.required_limits)["apiVersion"] == 1 << 22 | 4 << 12


@pytest.mark.parametrize(
    ("stages", "fits"), [(0x21, True), (0x30, False), (["VK_SHADER_STAGE_ALL_GRAPHICS"], True)]
)
def test_subgroup_operations_need_their_stage(interface, stages, fits):
    found = interface("KHR_shader_subgroup_basic", "void main() { subgroupElect(); }", stage="vert")
    subgroups = {"supportedStages": stages, "supportedOperations": 1}
    report = {"VkPhysicalDeviceProperties": {}, "VkPhysicalDeviceSubgroupProperties": subgroups}
    assert (DeviceProfile.from_json(report).lacks(found) == []) == fits


def test_sizes_follow_specialization(interface):
    code = """layout(constant_id = 7) const int N = -8;
        layout(local_size_x_id = 0) in;
        const uvec2 TILE = gl_WorkGroupSize.yx * 4;
        shared float s[TILE.y + (N < 0 ? N / -3 : N >> 1)];
        layout(binding = 0) buffer A { int i; } a[N * N];
        layout(binding = 0) buffer B { float f; } b[2];"""
    found = interface("", code)
    assert (found.shared_memory, found.shared_memory_at({0: 5, 7: 6})) == (6 * 4, 23 * 4)
    assert found.shared_memory_at({7: -30}) == 14 * 4
    assert [each.count_at({7: 3}) for each in found.bindings] == [9, 2]
    assert dict(found.required_limits)["maxPerStageDescriptorStorageBuffers"] == 64


def test_shared_blocks_overlap(interface):
    code = "shared A { float a[64]; }; shared B { vec4 b[8]; };"
    assert interface("EXT_shared_memory_block", code).shared_memory == 256


def test_a_mesh_stage_has_limits_of_its_own(interface):
    code = """layout(local_size_x = 32) in;
        layout(triangles, max_vertices = 64, max_primitives = 20) out;
        taskPayloadSharedEXT vec4 payload;
        shared float s[8];
        layout(location = 1) out Out { mat2 m; vec3 color; } outs[];"""
    found = interface("EXT_mesh_shader", code, stage="mesh")
    assert {name: value for name, value in found.required_limits if name != "apiVersion"} == {
        "maxMeshWorkGroupSize[0]": 32,
        "maxMeshWorkGroupInvocations": 32,
        "maxMeshOutputVertices": 64,
        "maxMeshOutputPrimitives": 20,
        "maxMeshSharedMemorySize": 32,
        "maxMeshPayloadAndSharedMemorySize": 48,
    }
    assert [(v.location, v.name, v.type) for v in found.outputs] == [
        (1, "m", "mat2"),
        (3, "color", "vec3"),
    ]


def test_cpp_describes_unusual_shaders(project):
    heap = """layout(descriptor_heap) buffer H { float h; } heap[];
        layout(descriptor_heap) uniform sampler samplers[];
        void main() { heap[1].h = 1; }"""
    long = "layout(push_constant) uniform P { vector<float, 6> v; };"
    project.write(
        {
            "templates/tensor.comp": source("ARM_tensors", TENSOR),
            "templates/heap.comp": source("EXT_descriptor_heap EXT_nonuniform_qualifier", heap),
            "templates/wide.comp": source("EXT_long_vector", long),
            "templates/a.vert": source("", "layout(location = 3) in ivec2 cell[2];"),
            "templates/fixed.glslt": "void main() {}",
            "params/fixed.yaml": "fixed: {parameter_names_with_default_values: {SUBGROUP_SIZE: 8}, shader_variants: [{NAME: fixed}]}",
        }
    ).build()
    body = """
        using namespace shader_registry;
        const ShaderInfo &fixed = *find("fixed"), &vertex = *find("a_vert");
        std::printf("%d %zu %zu %u %s %s %u %s", find("tensor")->bindings[0].type == DescriptorType::tensor,
                    find("heap")->bindings.size(), sizeof(constants::wide::PushConstants), fixed.subgroup_size,
                    fixed.required_features[0], fixed.required_extensions[0], vertex.inputs[0].location, vertex.inputs[0].type);
    """
    printed = project.cpp(body, head='#include "shader_registry_constants.h"')
    assert printed == "1 0 24 8 subgroupSizeControl VK_EXT_subgroup_size_control 3 ivec2[2]"
