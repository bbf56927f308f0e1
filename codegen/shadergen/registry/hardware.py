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
