"""The least that a device's limits must be for a module."""

from __future__ import annotations

import math
from collections.abc import Iterator

from shadergen.registry.hardware import QUAD_STAGES
from shadergen.spirv.code_needs import subgroup_operations
from shadergen.spirv.codes import Capability, Mode, Storage
from shadergen.spirv.layout import Json, extent
from shadergen.spirv.memory import memory_of
from shadergen.spirv.module import Module

_QUAD_OPERATIONS = (365, 366)
_DESCRIPTOR_LIMITS = {
    "storage_buffer": "maxPerStageDescriptorStorageBuffers",
    "uniform_buffer": "maxPerStageDescriptorUniformBuffers",
    "storage_image": "maxPerStageDescriptorStorageImages",
    "storage_texel_buffer": "maxPerStageDescriptorStorageImages",
    "sampled_image": "maxPerStageDescriptorSampledImages",
    "combined_image_sampler": "maxPerStageDescriptorSampledImages",
    "uniform_texel_buffer": "maxPerStageDescriptorSampledImages",
}


def limits_of(module: Module, interface: Json) -> dict[str, int]:
    """Without the Vulkan version, which the features decide."""
    bindings = interface["bindings"]
    counts: dict[tuple[str, int, int], int] = {}  # aliases share their descriptors
    for binding in bindings:
        if limit := _DESCRIPTOR_LIMITS.get(binding["type"]):
            key = limit, binding["set"], binding["binding"]
            counts[key] = max(counts.get(key, 0), binding.get("count", 1))
    limits = {"maxBoundDescriptorSets": bindings[-1]["set"] + 1 if bindings else 0}
    for (limit, _, _), count in counts.items():
        limits[limit] = limits.get(limit, 0) + count
    limits["maxPushConstantsSize"] = extent(interface["push_constants"])
    limits.update(_workgroup(module, interface["local_size"], interface["shared_memory"]))
    if module.stage != "comp" and (operations := subgroup_operations(module)):
        limits[f"subgroupSupportedStages[{module.stage}]"] = 1
        limits[QUAD_STAGES] = int(
            module.stage != "frag" and not operations.isdisjoint(_QUAD_OPERATIONS)
        )
    return {name: value for name, value in limits.items() if value}


def _workgroup(module: Module, local_size: list[int], shared: int) -> Iterator[tuple[str, int]]:
    if Capability.MESH_NV in module.capabilities:  # its limits are others, of the same names
        return
    stage = {"task": "Task", "mesh": "Mesh"}.get(module.stage, "Compute")
    for axis, size in enumerate(local_size):
        if size > 1:
            yield f"max{stage}WorkGroupSize[{axis}]", size
    if (invocations := math.prod(local_size)) > 1:
        yield f"max{stage}WorkGroupInvocations", invocations
    yield f"max{stage}SharedMemorySize", shared
    if stage == "Compute":
        return
    payload = memory_of(module, Storage.TASK_PAYLOAD).value
    yield f"max{stage}PayloadAndSharedMemorySize", payload + shared
    if stage == "Task":
        yield "maxTaskPayloadSize", payload
    else:
        yield "maxMeshOutputVertices", module.modes.get(Mode.OUTPUT_VERTICES, (0,))[0]
        yield "maxMeshOutputPrimitives", module.modes.get(Mode.OUTPUT_PRIMITIVES, (0,))[0]
