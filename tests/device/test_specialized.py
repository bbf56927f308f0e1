"""What specialization constants and SUBGROUP_SIZE change about a pipeline."""

import numpy as np
import pytest

import shadergen
from shadergen.runtime.bindings import bindings_at
from shadergen.runtime.vulkan import api

LAST = {
    "templates/last.comp": """
        #version 460
        // REGISTER_FOR = ('last', ['catchall'])
        layout(constant_id = 0) const int N = 1;
        layout(binding = 0) buffer Y { float v[]; } y[N];
        void main() { y[N - 1].v[0] = 7.0; }
    """
}
SIZED = {
    "templates/size.comp": """
        #version 450
        #extension GL_KHR_shader_subgroup_basic : require
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Y { uint y[]; };
        void main() { y[0] = gl_SubgroupSize; }
    """,
    "params/size.yaml": """
        size:
          parameter_names_with_default_values: {SUBGROUP_SIZE: 0}
          shader_variants:
            - {NAME: any}
            - {NAME: eight, SUBGROUP_SIZE: 8}
            - {NAME: wide, SUBGROUP_SIZE: 128}
    """,
}


def zeros(count):
    return [np.zeros(4, np.float32) for _ in range(count)]


def test_a_descriptor_array_has_its_specialized_length(load):
    lib = load(LAST)
    for count in (3, 1, 2):
        arrays = zeros(count)
        lib.run("last", [arrays], 1, constants={"N": count})
        assert [array[0] for array in arrays] == [0] * (count - 1) + [7]
    with pytest.raises(TypeError, match="a list of 3"):
        lib.run("last", zeros(1), 1, constants={"N": 3})
    with pytest.raises(shadergen.DeviceError, match="maxPerStageDescriptorStorageBuffers"):
        lib.run("last", zeros(1), 1, constants={"N": 2**30})


def test_a_package_without_formulas_has_its_lengths_read_from_the_code(load):
    shader = load(LAST).registry.shader("last")
    del shader.inputs
    vars(shader.bindings[0])["count_formula"] = ""
    assert bindings_at(shader, {0: 3})[0, 0].count == 3


def test_aliases_take_the_longest_count(load):
    source = """
        #version 460
        layout(binding = 0) buffer Many { float v[]; } many[2];
        layout(binding = 0) buffer One { float v[]; } one;
        void main() { many[1].v[0] = 1.0; one.v[0] = 2.0; }
    """
    arrays = zeros(2)
    load({"templates/k.comp": source}).run("k", [arrays], 1)
    assert [array[0] for array in arrays] == [2, 1]


def test_a_subgroup_size_is_asked_for(load, monkeypatch):
    lib, y, asked = load(SIZED), np.zeros(1, np.uint32), []
    if 8 not in lib.device.subgroup_sizes.allowed:
        pytest.skip("this device has no subgroups of 8")
    new = api.new
    monkeypatch.setattr(
        api, "new", lambda kind, **fields: asked.append(fields) or new(kind, **fields)
    )
    lib.run("any", [y], 8, 8)
    assert {"requiredSubgroupSize": 8} not in asked
    lib.run("eight", [y], 8, 8)
    assert {"requiredSubgroupSize": 8} in asked
    assert y == 8
    lib.device.backend.subgroup_sizes = lib.device.subgroup_sizes._replace(most_in_workgroup=2)
    with pytest.raises(shadergen.DeviceError, match="allows 2 subgroups of 8"):
        lib.run("eight", [y], 32, 32)


def test_a_subgroup_size_that_the_device_cannot_give_is_refused(load, open_device):
    y = np.zeros(1, np.uint32)
    with pytest.raises(shadergen.DeviceError, match="128"):
        load(SIZED).run("wide", [y], 8, 8)
    lesser = open_device(without=["subgroupSizeControl"])
    with pytest.raises(shadergen.DeviceError, match=r"subgroupSizeControl|no choice of size"):
        load(SIZED, device=lesser).run("eight", [y], 8, 8)


def test_an_op_refuses_constants_that_make_a_binding_an_array(load):
    op = """
        last:
          outputs: {y: "float[4]"}
          attrs: {n: int}
          constants: {N: n}
          global_size: 1
    """
    lib = load({**LAST, "params/last.ops.yaml": op})
    assert lib.last(n=1)[0] == 7
    with pytest.raises(ValueError, match="an array of 3 descriptors"):
        lib.last(n=3)
