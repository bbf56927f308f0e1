"""What enabling a feature or an extension takes. The runtime and C++ share it."""

from __future__ import annotations

from collections.abc import Collection

from shadergen.khronos.vulkan import EXTENSIONS, FEATURE_STRUCTS, NEVER, PROPERTY_STRUCTS

PORTABILITY = "VK_KHR_portability_subset"  # must be enabled wherever it exists
_VERSION = "VK_VERSION_1_"

# The features to enable with a feature or an extension, where the device has them. vk.xml does not
# say this; the rules for VkDeviceCreateInfo do, and rays need something to hit.
COMPANIONS = {
    "VK_EXT_descriptor_indexing": ("descriptorIndexing",),
    "VK_EXT_sampler_filter_minmax": ("samplerFilterMinmax",),
    "VK_EXT_shader_viewport_index_layer": ("shaderOutputLayer", "shaderOutputViewportIndex"),
    "VK_KHR_draw_indirect_count": ("drawIndirectCount",),
    "VK_KHR_push_descriptor": ("pushDescriptor",),
    "VK_KHR_sampler_mirror_clamp_to_edge": ("samplerMirrorClampToEdge",),
    "VK_KHR_shader_draw_parameters": ("shaderDrawParameters",),
    "multiviewGeometryShader": ("multiview",),
    "multiviewTessellationShader": ("multiview",),
    "rayQuery": ("accelerationStructure",),
    "rayTracingPipeline": ("accelerationStructure",),
    "variablePointers": ("variablePointersStorageBuffer",),
}
# Vulkan 1.2 took this in under other SPIR-V capabilities, so its own still needs it by name.
OUTLIVES_ITS_VERSION = "VK_EXT_shader_viewport_index_layer"


FEATURES = list(FEATURE_STRUCTS.values())  # the first is VkPhysicalDeviceFeatures2
PROPERTIES = list(PROPERTY_STRUCTS.values())


def included_since(name: str) -> int:
    """The minor version that makes a version or an extension needless to enable."""
    if name.startswith(_VERSION):
        return int(name.removeprefix(_VERSION))
    if name == OUTLIVES_ITS_VERSION or name not in EXTENSIONS:
        return NEVER
    return EXTENSIONS[name].core_minor or NEVER


def with_dependencies(name: str, minor: int, offered: Collection[str]) -> set[str] | None:
    """The extensions to enable in order to have this one; None if the device cannot."""
    if included_since(name) <= minor:
        return set()
    if name not in offered:
        return None
    for choice in EXTENSIONS[name].depends or [()]:
        parts = [with_dependencies(each, minor, offered) for each in choice]
        if None not in parts:
            return {name}.union(*filter(None, parts))
    return None
