"""How to ask a device what it has, and what enabling one thing takes. The runtime and C++ share it.

Every structure here is `sType` and `pNext`, and then words of 32 bits. So it can be filled by
position, with Vulkan headers of any age.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from shadergen.khronos.vulkan import (
    EXTENSIONS,
    FEATURE_STRUCTS,
    PROPERTY_STRUCTS,
    FeatureStruct,
    PropertyStruct,
)

NEVER = 99  # as a minor version
FEATURES_2 = 1000059000  # the sType of the structure that holds VkPhysicalDeviceFeatures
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


class Struct(NamedTuple):
    type: int
    since: int  # the minor version from which it needs no extension
    until: int  # the one from which a VkPhysicalDeviceVulkan1xFeatures takes its place
    extensions: tuple[str, ...]  # any one brings it
    words: tuple[str, ...]  # each one's name, such as "maxMeshWorkGroupSize[0]"

    def known(self, minor: int, extensions: Collection[str]) -> bool:
        brought = minor >= self.since or any(name in extensions for name in self.extensions)
        return brought and minor < self.until


def _since(core_minor: int | None) -> int:
    return NEVER if core_minor is None else core_minor


def _feature_structs() -> list[Struct]:
    summaries = [
        s for s in FEATURE_STRUCTS.values() if s.name.startswith("VkPhysicalDeviceVulkan1")
    ]
    summary_of = {name: summary for summary in summaries for name in summary.features}

    def until(struct: FeatureStruct) -> int:
        # A chain must not hold both a summary and one of the structures that it sums up.
        summary = summary_of.get(struct.features[0], struct)
        return NEVER if summary is struct else _since(summary.core_minor)

    return [
        Struct(s.type or FEATURES_2, _since(s.core_minor), until(s), s.extensions, s.features)
        for s in FEATURE_STRUCTS.values()
    ]


def _property_struct(struct: PropertyStruct) -> Struct:
    words: list[str] = []
    for name, _, length in struct.members:
        words += [name] if length == 1 else [f"{name}[{index}]" for index in range(length)]
    return Struct(struct.type, _since(struct.core_minor), NEVER, struct.extensions, tuple(words))


FEATURES = _feature_structs()  # the first is VkPhysicalDeviceFeatures2
PROPERTIES = [_property_struct(struct) for struct in PROPERTY_STRUCTS.values()]


def included_since(name: str) -> int:
    """The minor version that makes a version or an extension needless to enable."""
    if name.startswith(_VERSION):
        return int(name.removeprefix(_VERSION))
    if name == OUTLIVES_ITS_VERSION or name not in EXTENSIONS:
        return NEVER
    return _since(EXTENSIONS[name].core_minor)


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
