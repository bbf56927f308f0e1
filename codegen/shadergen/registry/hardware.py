"""Vulkan's names and numbers for what tells devices apart."""

VENDORS = {
    0x5143: "adreno", 0x13B5: "mali", 0x1010: "powervr", 0x10DE: "nvidia",
    0x1002: "amd", 0x8086: "intel", 0x106B: "apple", 0x10005: "cpu",
}  # fmt: skip
# The members of VkPhysicalDeviceLimits that a shader can exceed by its declarations alone, each
# with the value that every device has.
LIMITS = {
    "maxBoundDescriptorSets": 4,
    "maxComputeSharedMemorySize": 16384,
    "maxComputeWorkGroupInvocations": 128,
    "maxComputeWorkGroupSize[0]": 128,
    "maxComputeWorkGroupSize[1]": 128,
    "maxComputeWorkGroupSize[2]": 64,
    "maxPerStageDescriptorSampledImages": 16,
    "maxPerStageDescriptorStorageBuffers": 4,
    "maxPerStageDescriptorStorageImages": 4,
    "maxPerStageDescriptorUniformBuffers": 12,
    "maxPushConstantsSize": 128,
}
# The same for VkPhysicalDeviceMeshShaderPropertiesEXT.
MESH_LIMITS = {
    "maxMeshOutputPrimitives": 256,
    "maxMeshOutputVertices": 256,
    "maxMeshPayloadAndSharedMemorySize": 28672,
    "maxMeshSharedMemorySize": 28672,
    "maxMeshWorkGroupInvocations": 128,
    "maxMeshWorkGroupSize[0]": 128,
    "maxMeshWorkGroupSize[1]": 128,
    "maxMeshWorkGroupSize[2]": 128,
    "maxTaskPayloadAndSharedMemorySize": 32768,
    "maxTaskPayloadSize": 16384,
    "maxTaskSharedMemorySize": 32768,
    "maxTaskWorkGroupInvocations": 128,
    "maxTaskWorkGroupSize[0]": 128,
    "maxTaskWorkGroupSize[1]": 128,
    "maxTaskWorkGroupSize[2]": 128,
}
# The range of sizes that a pipeline may require, in VkPhysicalDeviceSubgroupSizeControlProperties.
# The guaranteed one is empty, since no one subgroup size is on every device.
SUBGROUP_LIMITS = {"minSubgroupSize": 128, "maxSubgroupSize": 0}
# Outside compute shaders subgroup operations are optional. Each of these limits is 1 or 0, for a
# bit of `subgroupSupportedStages`. The stages go by their file endings.
SUBGROUP_STAGES = {
    "subgroupSupportedStages[vert]": (0, "VERTEX"),
    "subgroupSupportedStages[tesc]": (1, "TESSELLATION_CONTROL"),
    "subgroupSupportedStages[tese]": (2, "TESSELLATION_EVALUATION"),
    "subgroupSupportedStages[geom]": (3, "GEOMETRY"),
    "subgroupSupportedStages[frag]": (4, "FRAGMENT"),
    "subgroupSupportedStages[task]": (6, "TASK"),
    "subgroupSupportedStages[mesh]": (7, "MESH"),
    "subgroupSupportedStages[rgen]": (8, "RAYGEN"),
    "subgroupSupportedStages[rahit]": (9, "ANY_HIT"),
    "subgroupSupportedStages[rchit]": (10, "CLOSEST_HIT"),
    "subgroupSupportedStages[rmiss]": (11, "MISS"),
    "subgroupSupportedStages[rint]": (12, "INTERSECTION"),
    "subgroupSupportedStages[rcall]": (13, "CALLABLE"),
}
QUAD_STAGES = "subgroupQuadOperationsInAllStages"
ALL_LIMITS = (*LIMITS, *MESH_LIMITS, *SUBGROUP_LIMITS)


def api_version(major: int, minor: int) -> int:
    return major << 22 | minor << 12


def read_version(text: str) -> int:
    """From "1", "1.3" or "1.3.250"; the patch number plays no part."""
    major, *rest = text.split(".")
    return api_version(int(major), int(rest[0]) if rest else 0)


def spell_version(version: int) -> str:
    return f"{version >> 22 & 127}.{version >> 12 & 1023}"
