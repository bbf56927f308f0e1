"""What the registry says of a shader, and the typed constants made from that."""

import gc
import json
import os
import shutil
import struct

import pytest

from shadergen.model.terms import Term
from shadergen.spirv.module import Module
from shadergen.spirv.reflect import reflect
from support import run

RICH = """#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_KHR_shader_subgroup_arithmetic : require
${extensions("half")}
layout(local_size_x_id = 4, local_size_y = 2) in;
layout(constant_id = 1) const int N = 3;
layout(constant_id = 2) const float GAIN = 0.5;
layout(constant_id = 3) const bool ON = true;
struct Item { vec3 at; float16_t weight; };
layout(binding = 0) writeonly buffer Out { float y[]; } outs[3];
layout(binding = 1) uniform Block { float gaps[2]; Item items[2]; layout(row_major) mat2x3 r; ivec2 grid[2][3]; } block;
layout(binding = 2, rgba8ui) readonly uniform uimage2DArray layers;
layout(binding = 3) uniform sampler3D volume;
layout(binding = 4) uniform texture2D textures[];
layout(binding = 5) uniform sampler nearest;
layout(binding = 6) uniform samplerBuffer texels;
layout(binding = 7, r32f) uniform imageBuffer scratch;
layout(set = 2, binding = 0, scalar) uniform Tight { float first; vec3 rest; };
layout(push_constant) uniform Push { layout(offset = 8) double d; mat3 m; bool flag; };
shared vec3 tile[N * 2];
shared float total;
void main() { outs[0].y[0] = atomicAdd(total, subgroupAdd(GAIN)) + float(d * 2.0) + tile[0].x; }
"""
BLOCK = {
    "gaps": [1, 2],
    "items": [{"at": [3, 4, 5], "weight": 1.0}, {"at": [6, 7, 8], "weight": 2.0}],
    "r": [[1, 2, 3], [4, 5, 6]],
    "grid": [[[0, 0]] * 3, [[0, 0], [0, 0], [0, 9]]],
}


@pytest.fixture
def rich(project):
    project.write({"templates/k.glslt": RICH}).build("-O", "performance")
    return project.registry().shader("k")


def test_the_declared_interface_survives_optimization(rich):
    assert [(b.set, b.binding, b.name, b.type, b.count, b.access) for b in rich.bindings] == [
        (0, 0, "outs", "storage_buffer", 3, "write"),
        (0, 1, "block", "uniform_buffer", 1, "read"),
        (0, 2, "layers", "storage_image", 1, "read"),
        (0, 3, "volume", "combined_image_sampler", 1, "read"),
        (0, 4, "textures", "sampled_image", 1, "read"),
        (0, 5, "nearest", "sampler", 1, "read"),
        (0, 6, "texels", "uniform_texel_buffer", 1, "read"),
        (0, 7, "scratch", "storage_texel_buffer", 1, "read_write"),
        (2, 0, "Tight", "uniform_buffer", 1, "read"),
    ]
    assert (rich.bindings[2].dim, rich.bindings[2].format) == ("2DArray", "rgba8ui")
    assert [(p.name, p.type, p.offset, p.size) for p in rich.push_constants] == [
        ("d", "float64_t", 8, 8), ("m", "mat3", 16, 48), ("flag", "uint", 64, 4),
    ]  # fmt: skip
    assert [(c.name, c.id, c.type, c.default) for c in rich.spec_constants] == [
        ("N", 1, "int", 3), ("GAIN", 2, "float", 0.5), ("ON", 3, "bool", True), ("", 4, "uint", 1),
    ]  # fmt: skip
    assert (rich.local_size, rich.local_size_ids) == ((1, 2, 1), (4, None, None))
    assert rich.shared_memory == 6 * 16 + 4
    assert rich.required_features == {
        "shaderFloat64",
        "shaderSharedFloat32AtomicAdd",
        "uniformAndStorageBuffer16BitAccess",
        "VK_SUBGROUP_FEATURE_BASIC_BIT",
        "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
    }
    assert rich.required_limits["maxBoundDescriptorSets"] == 3


@pytest.mark.skipif(
    not (shutil.which("spirv-cross") or os.environ.get("CI")), reason="only apt has it"
)
def test_block_layouts_agree_with_spirv_cross(project):
    project.write({"templates/k.glslt": RICH}).build()
    oracle = json.loads(run(["spirv-cross", project.output / "spv/k.spv", "--reflect"]).stdout)

    def theirs(type_id):
        return [
            (m["name"], m["offset"], m.get("array", [])[::-1], m.get("array_stride"), m.get("matrix_stride", 0),
             theirs(m["type"]) if m["type"] in oracle["types"] else [])
            for m in oracle["types"][type_id]["members"]
        ]  # fmt: skip

    def ours(members):
        return [
            (
                m.name,
                m.offset,
                list(m.array),
                (*m.array_strides, None)[0],
                m.matrix_stride,
                ours(m.members),
            )
            for m in members
        ]

    shader = project.registry().shader("k")
    blocks = {
        b["name"]: (b["block_size"], theirs(b["type"])) for b in oracle["ubos"] + oracle["ssbos"]
    }
    assert {b.block: (b.size, ours(b.members)) for b in shader.bindings if b.block} == blocks
    assert ours(shader.push_constants) == theirs(oracle["push_constants"][0]["type"])


def test_reflection_leaves_nothing_for_the_cycle_collector(project):
    """A build runs without it, so each module in a cycle would stay in memory."""
    project.write({"templates/k.glslt": RICH}).build()
    spirv = (project.output / "spv/k.spv").read_bytes()
    assert "shared_memory_formula" in reflect(spirv)
    gc.collect()
    gc.disable()
    try:
        gc.set_debug(gc.DEBUG_SAVEALL)
        reflect(spirv)
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, Module | Term)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def test_an_unknown_capability_stays_a_requirement(rich):
    extended = rich.spirv[:20] + struct.pack("<2I", 2 << 16 | 17, 7777) + rich.spirv[20:]
    assert "SpvCapability7777" in json.loads(reflect(extended))["required_features"]


def test_python_and_cpp_pack_the_same_bytes(project, rich):
    body = """
        namespace k = shader_registry::constants::k;
        const auto dump = [](const auto& value) {
          for (std::size_t i = 0; i < sizeof value; ++i) std::printf("%02x", reinterpret_cast<const unsigned char*>(&value)[i]);
          std::puts("");
        };
        k::PushConstants push;
        push.d = 1.5, push.m[2].value[1] = 7, push.flag = 1;
        k::Block block;
        for (int i = 0; i < 2; ++i) {
          block.gaps[i].value = 1 + i;
          block.items[i].value.weight = i ? 0x4000 : 0x3c00;
          for (int j = 0; j < 3; ++j) block.items[i].value.at[j] = 3 + 3 * i + j, block.r[j].value[i] = 1 + 3 * i + j;
        }
        block.grid[1][2].value[1] = 9;
        dump(push), dump(block), dump(k::Tight{1, {2, 3, 4}});
    """.replace("items[i].value", "items[i]")
    printed = project.cpp(body, head='#include "shader_registry_constants.h"').split()
    assert printed == [
        rich.pack(d=1.5, m=[[0] * 3, [0] * 3, [0, 7, 0]], flag=True).hex(),
        rich.bindings[1].pack(**BLOCK).hex(),
        rich.bindings[-1].pack(first=1, rest=(2, 3, 4)).hex(),
    ]
    assert printed[2] == struct.pack("<4f", 1, 2, 3, 4).hex()


def test_pack_checks_its_values(rich):
    good = {"d": 0, "m": [[0] * 3] * 3, "flag": 0}
    for change, error, complaint in [
        ({"falg": 1}, TypeError, "unknown 'falg'"),
        ({"flag": 0.5}, TypeError, "k.flag: expected uint"),
        ({"flag": -1}, ValueError, "does not fit"),
        ({"m": [[0] * 3, [0] * 2, [0] * 3]}, ValueError, r"k.m\[1\]: expected 3 values"),
    ]:
        with pytest.raises(error, match=complaint):
            rich.pack(**{**good, **change})
    with pytest.raises(TypeError, match="missing 'd'"):
        rich.pack(m=good["m"], flag=0)


def test_equal_layouts_are_written_once_and_unequal_shaders_of_an_op_warn(project):
    template = (
        "// REGISTER_FOR = (op, [%s])\nlayout(push_constant) uniform P { %s n; };\nvoid main() {}"
    )
    types = {"a": "int", "b": "int", "c": "float"}
    project.write(
        {f"templates/{name}.glslt": template % (name, kind) for name, kind in types.items()}
    )
    (warning,) = project.build()["diagnostics"]
    assert "is int n in a and float n in c" in warning["message"]
    assert (project.output / "shader_registry_constants.h").read_text().count("struct Layout_") == 2
