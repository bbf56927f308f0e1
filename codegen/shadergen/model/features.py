"""Vulkan's optional features: which SPIR-V capability needs which, and where a device lists them.

The facts are those of the Vulkan registry's `spirvcapabilities`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.registry.profiles import SUBGROUP_OPERATIONS

# Capabilities that every Vulkan device has, or that another capability's feature implies.
FREE_CAPABILITIES = {0, 1, 40, 43, 44, 46, 47, 49, 50, 51, 4437, 5301}


class FeatureStruct(NamedTuple):
    """A structure that `vkGetPhysicalDeviceFeatures2` fills."""

    name: str  # less VkPhysicalDevice
    type: str  # less VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_
    extension: str
    core_minor: int | None  # the Vulkan 1.x that took it in
    features: dict[str, tuple[int, ...]]  # member → the capabilities that need it


CORE_FEATURES = {
    "geometryShader": (2,),
    "tessellationShader": (3,),
    "shaderFloat64": (10,),
    "shaderInt64": (11,),
    "shaderInt16": (22,),
    "shaderTessellationAndGeometryPointSize": (23, 24),
    "shaderImageGatherExtended": (25,),
    "shaderStorageImageMultisample": (27, 48),
    "shaderUniformBufferArrayDynamicIndexing": (28,),
    "shaderSampledImageArrayDynamicIndexing": (29,),
    "shaderStorageBufferArrayDynamicIndexing": (30,),
    "shaderStorageImageArrayDynamicIndexing": (31,),
    "shaderClipDistance": (32,),
    "shaderCullDistance": (33,),
    "imageCubeArray": (34, 45),
    "sampleRateShading": (35, 52),
    "shaderResourceResidency": (41,),
    "shaderResourceMinLod": (42,),
    "shaderStorageImageReadWithoutFormat": (55,),
    "shaderStorageImageWriteWithoutFormat": (56,),
    "multiViewport": (57,),
    "shaderStorageImageExtendedFormats": (),
}

# An atomic's feature depends on the memory that it works on, so reflection reads the code:
# capability → the feature's name after shaderBuffer, shaderShared or shaderImage.
ATOMIC_CAPABILITIES = {
    12: "Int64Atomics",
    6095: "Float16AtomicAdd",
    6033: "Float32AtomicAdd",
    6034: "Float64AtomicAdd",
    5616: "Float16AtomicMinMax",
    5612: "Float32AtomicMinMax",
    5613: "Float64AtomicMinMax",
}


def _atomics(*names: str) -> dict[str, tuple[int, ...]]:
    return {f"shader{memory}{name}": () for name in names for memory in ("Buffer", "Shared")}


_INDEXED = """UniformBuffer SampledImage StorageBuffer StorageImage InputAttachment
UniformTexelBuffer StorageTexelBuffer""".split()

# fmt: off
FEATURE_STRUCTS = [
    FeatureStruct("16BitStorageFeatures", "16BIT_STORAGE_FEATURES", "VK_KHR_16bit_storage", 1, {
        "storageBuffer16BitAccess": (4433,), "uniformAndStorageBuffer16BitAccess": (4434,),
        "storagePushConstant16": (4435,), "storageInputOutput16": (4436,)}),
    FeatureStruct("MultiviewFeatures", "MULTIVIEW_FEATURES", "VK_KHR_multiview", 1, {
        "multiview": (4439,)}),
    FeatureStruct("VariablePointersFeatures", "VARIABLE_POINTERS_FEATURES",
                  "VK_KHR_variable_pointers", 1, {
        "variablePointersStorageBuffer": (4441,), "variablePointers": (4442,)}),
    FeatureStruct("ShaderDrawParametersFeatures", "SHADER_DRAW_PARAMETERS_FEATURES",
                  "VK_KHR_shader_draw_parameters", 1, {"shaderDrawParameters": (4427,)}),
    FeatureStruct("8BitStorageFeatures", "8BIT_STORAGE_FEATURES", "VK_KHR_8bit_storage", 2, {
        "storageBuffer8BitAccess": (4448,), "uniformAndStorageBuffer8BitAccess": (4449,),
        "storagePushConstant8": (4450,)}),
    FeatureStruct("ShaderFloat16Int8Features", "SHADER_FLOAT16_INT8_FEATURES",
                  "VK_KHR_shader_float16_int8", 2, {"shaderFloat16": (9,), "shaderInt8": (39,)}),
    FeatureStruct("ShaderAtomicInt64Features", "SHADER_ATOMIC_INT64_FEATURES",
                  "VK_KHR_shader_atomic_int64", 2, _atomics("Int64Atomics")),
    FeatureStruct("VulkanMemoryModelFeatures", "VULKAN_MEMORY_MODEL_FEATURES",
                  "VK_KHR_vulkan_memory_model", 2, {
        "vulkanMemoryModel": (5345,), "vulkanMemoryModelDeviceScope": (5346,)}),
    FeatureStruct("BufferDeviceAddressFeatures", "BUFFER_DEVICE_ADDRESS_FEATURES",
                  "VK_KHR_buffer_device_address", 2, {"bufferDeviceAddress": (5347,)}),
    FeatureStruct("ScalarBlockLayoutFeatures", "SCALAR_BLOCK_LAYOUT_FEATURES",
                  "VK_EXT_scalar_block_layout", 2, {"scalarBlockLayout": ()}),
    FeatureStruct("UniformBufferStandardLayoutFeatures", "UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES",
                  "VK_KHR_uniform_buffer_standard_layout", 2, {"uniformBufferStandardLayout": ()}),
    FeatureStruct("ShaderSubgroupExtendedTypesFeatures", "SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES",
                  "VK_KHR_shader_subgroup_extended_types", 2, {"shaderSubgroupExtendedTypes": ()}),
    FeatureStruct("DescriptorIndexingFeatures", "DESCRIPTOR_INDEXING_FEATURES",
                  "VK_EXT_descriptor_indexing", 2, {
        "runtimeDescriptorArray": (5302,),
        **{f"shader{kind}ArrayDynamicIndexing": (5303 + i,) for i, kind in enumerate(_INDEXED[4:])},
        **{f"shader{kind}ArrayNonUniformIndexing": (5306 + i,) for i, kind in enumerate(_INDEXED)},
    }),
    FeatureStruct("ShaderIntegerDotProductFeatures", "SHADER_INTEGER_DOT_PRODUCT_FEATURES",
                  "VK_KHR_shader_integer_dot_product", 3, {
        "shaderIntegerDotProduct": (6016, 6017, 6018, 6019)}),
    FeatureStruct("ShaderDemoteToHelperInvocationFeatures",
                  "SHADER_DEMOTE_TO_HELPER_INVOCATION_FEATURES",
                  "VK_EXT_shader_demote_to_helper_invocation", 3, {
        "shaderDemoteToHelperInvocation": (5379,)}),
    FeatureStruct("Maintenance4Features", "MAINTENANCE_4_FEATURES", "VK_KHR_maintenance4", 3, {
        "maintenance4": ()}),
    FeatureStruct("ShaderAtomicFloatFeaturesEXT", "SHADER_ATOMIC_FLOAT_FEATURES_EXT",
                  "VK_EXT_shader_atomic_float", None, {
        **_atomics("Float32AtomicAdd", "Float64AtomicAdd"), "shaderImageFloat32AtomicAdd": ()}),
    FeatureStruct("ShaderAtomicFloat2FeaturesEXT", "SHADER_ATOMIC_FLOAT_2_FEATURES_EXT",
                  "VK_EXT_shader_atomic_float2", None, {
        **_atomics("Float16AtomicAdd", *(f"Float{bits}AtomicMinMax" for bits in (16, 32, 64))),
        "shaderImageFloat32AtomicMinMax": ()}),
    FeatureStruct("ShaderImageAtomicInt64FeaturesEXT", "SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT",
                  "VK_EXT_shader_image_atomic_int64", None, {"shaderImageInt64Atomics": (5016,)}),
    FeatureStruct("ShaderClockFeaturesKHR", "SHADER_CLOCK_FEATURES_KHR",
                  "VK_KHR_shader_clock", None, {
        "shaderSubgroupClock": (5055,), "shaderDeviceClock": ()}),
    FeatureStruct("WorkgroupMemoryExplicitLayoutFeaturesKHR",
                  "WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR",
                  "VK_KHR_workgroup_memory_explicit_layout", None, {
        "workgroupMemoryExplicitLayout": (4428,),
        "workgroupMemoryExplicitLayout8BitAccess": (4429,),
        "workgroupMemoryExplicitLayout16BitAccess": (4430,)}),
    FeatureStruct("CooperativeMatrixFeaturesKHR", "COOPERATIVE_MATRIX_FEATURES_KHR",
                  "VK_KHR_cooperative_matrix", None, {"cooperativeMatrix": (6022,)}),
]

# Known by name, but not asked of a live device: a profile from JSON or the settings lists them.
_OTHER_FEATURES = {
    "transformFeedback": (53,), "geometryStreams": (54,), "shaderOutputLayer": (69,),
    "shaderOutputViewportIndex": (70,), "shaderFloat8": (4212,), "rayQuery": (4472,),
    "rayTraversalPrimitiveCulling": (4478,), "rayTracingPipeline": (4479,),
    "shaderQuadControl": (5087,), "shaderBFloat16Type": (5116,),
    "shaderBFloat16DotProduct": (5117,), "shaderBFloat16CooperativeMatrix": (5118,),
    "meshShader": (5283,), "fragmentShaderBarycentric": (5284,),
    "fragmentShaderSampleInterlock": (5363,), "fragmentShaderPixelInterlock": (5378,),
    "shaderExpectAssume": (5629,), "shaderReplicatedComposites": (6024,),
    "shaderSubgroupRotate": (6026,), "shaderFloatControls2": (6029,),
}
# fmt: on

_GROUPS: list[Mapping[str, tuple[int, ...]]] = [
    CORE_FEATURES,
    *(struct.features for struct in FEATURE_STRUCTS),
    {name: (61 + bit,) for bit, name in enumerate(SUBGROUP_OPERATIONS)},
    _OTHER_FEATURES,
]
FEATURE_NAMES = {name for group in _GROUPS for name in group}
_BY_CAPABILITY = {code: name for group in _GROUPS for name in group for code in group[name]}


def feature_for(capability: int) -> str:
    """An unknown capability stays a requirement, under a name that a profile can list."""
    return _BY_CAPABILITY.get(capability, f"SpvCapability{capability}")


def workgroup_limits(local_size: Sequence[int]) -> list[tuple[str, int]]:
    needs = {f"maxComputeWorkGroupSize[{axis}]": size for axis, size in enumerate(local_size)}
    needs["maxComputeWorkGroupInvocations"] = math.prod(local_size)
    return [(name, size) for name, size in needs.items() if size > 1]
