"""WebGPU's limits, under Vulkan's name where one corresponds."""

from __future__ import annotations

# What every WebGPU device offers, and grants unless more is asked for.
DEFAULTS = {
    "maxBindingsPerBindGroup": 1000,
    "maxBoundDescriptorSets": 4,
    "maxComputeSharedMemorySize": 16384,
    "maxComputeWorkGroupInvocations": 256,
    "maxComputeWorkGroupSize[0]": 256,
    "maxComputeWorkGroupSize[1]": 256,
    "maxComputeWorkGroupSize[2]": 64,
    "maxPerStageDescriptorSampledImages": 16,
    "maxPerStageDescriptorSamplers": 16,
    "maxPerStageDescriptorStorageBuffers": 8,
    "maxPerStageDescriptorStorageImages": 4,
    "maxPerStageDescriptorUniformBuffers": 12,
    "maxPushConstantsSize": 64,
    "maxStorageBufferRange": 134217728,
    "maxUniformBufferRange": 65536,
}
