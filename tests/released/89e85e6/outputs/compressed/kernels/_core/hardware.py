"""Vulkan's names and numbers for what tells devices apart."""

VENDORS = {
    0x5143: "adreno", 0x13B5: "mali", 0x1010: "powervr", 0x10DE: "nvidia",
    0x1002: "amd", 0x8086: "intel", 0x106B: "apple", 0x10005: "cpu",
}  # fmt: skip
# The members of VkPhysicalDeviceLimits that a shader can exceed by its declarations alone.
LIMITS = (
    "maxBoundDescriptorSets",
    "maxComputeSharedMemorySize",
    "maxComputeWorkGroupInvocations",
    "maxComputeWorkGroupSize[0]",
    "maxComputeWorkGroupSize[1]",
    "maxComputeWorkGroupSize[2]",
    "maxPerStageDescriptorSampledImages",
    "maxPerStageDescriptorStorageBuffers",
    "maxPerStageDescriptorStorageImages",
    "maxPerStageDescriptorUniformBuffers",
    "maxPushConstantsSize",
)
# The same for VkPhysicalDeviceMeshShaderPropertiesEXT.
MESH_LIMITS = (
    "maxMeshOutputPrimitives",
    "maxMeshOutputVertices",
    "maxMeshPayloadAndSharedMemorySize",
    "maxMeshSharedMemorySize",
    "maxMeshWorkGroupInvocations",
    "maxMeshWorkGroupSize[0]",
    "maxMeshWorkGroupSize[1]",
    "maxMeshWorkGroupSize[2]",
    "maxTaskPayloadAndSharedMemorySize",
    "maxTaskPayloadSize",
    "maxTaskSharedMemorySize",
    "maxTaskWorkGroupInvocations",
    "maxTaskWorkGroupSize[0]",
    "maxTaskWorkGroupSize[1]",
    "maxTaskWorkGroupSize[2]",
)
# The range of sizes that a pipeline may require, in VkPhysicalDeviceSubgroupSizeControlProperties.
SUBGROUP_LIMITS = ("minSubgroupSize", "maxSubgroupSize")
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
