"""The features and extensions that some shader can need."""

from __future__ import annotations

from collections.abc import Collection

from shadergen.khronos import spirv
from shadergen.khronos.enabling import COMPANIONS, FEATURES

# What Vulkan's rules for SPIR-V ask for, though no capability does.
_BEYOND_CAPABILITIES = """
accelerationStructure computeFullSubgroups fragmentStoresAndAtomics maintenance4 maintenance8
maintenance9 meshShader meshShaderNV rayTracingInvocationReorder rayTracingInvocationReorderNV
scalarBlockLayout subgroupBroadcastDynamicId subgroupSizeControl taskShader taskShaderNV
uniformBufferStandardLayout vertexPipelineStoresAndAtomics
vulkanMemoryModelAvailabilityVisibilityChains workgroupMemoryExplicitLayoutScalarBlockLayout
""".split()
# All other features that start with "shader" allow something in a shader's code.
_NOT_ABOUT_CODE = {"shaderModuleIdentifier", "shaderObject"}

_ENABLES = set().union(*spirv.CAPABILITIES.values(), *spirv.EXTENSIONS.values())
_BY_NAME = {name for struct in FEATURES for name in struct.words if name.startswith("shader")}

SHADER_FEATURES = frozenset(
    {each.name for each in _ENABLES if each.kind == "feature"}
    | {*_BEYOND_CAPABILITIES, *(_BY_NAME - _NOT_ABOUT_CODE)}
)
SHADER_STRUCTS = [struct for struct in FEATURES if not SHADER_FEATURES.isdisjoint(struct.words)]
SHADER_EXTENSIONS = frozenset(
    {each.name for each in _ENABLES if each.kind == "extension"}
    | {name for struct in SHADER_STRUCTS for name in struct.extensions}
    | {"VK_KHR_relaxed_block_layout", "VK_KHR_spirv_1_4"}
)

_SHADING_RATES = [f"{kind}FragmentShadingRate" for kind in ("attachment", "pipeline", "primitive")]
# Vulkan forbids enabling each of these together with any of its successors.
_SUCCESSORS = {
    "VK_EXT_buffer_device_address": ["bufferDeviceAddress", "VK_KHR_buffer_device_address"],
    "fragmentDensityMap": _SHADING_RATES,
    "shadingRateImage": _SHADING_RATES,
}


def compatible(offered: set[str], without: Collection[str]) -> set[str]:
    """The features and extensions that a device can have all at once, with some left off."""
    off = set(without)
    names = offered - off
    kept = {name for name in names if names.isdisjoint(_SUCCESSORS.get(name, ()))}
    return {name for name in kept if off.isdisjoint(COMPANIONS.get(name, ()))}
