"""Vulkan's extensions, and the structures in which a device lists what it has."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from shadergen.khronos import vulkan_tables
from shadergen.registry.vulkan_tables import EXTENSIONS as _ROWS
from shadergen.registry.vulkan_tables import PROPERTY_FLAGS, SUBGROUP_BITS

NEVER = 99  # as a minor version


class Extension(NamedTuple):
    of_device: bool  # or else of the instance
    core_minor: int | None  # the Vulkan 1.x that took it in
    depends: tuple[tuple[str, ...], ...]  # any one choice, with all its extensions and versions


class ChainedStruct(NamedTuple):
    """`sType` and `pNext`, and then words of 32 bits.

    So it can be filled by position, with Vulkan headers of any age.
    """

    type: int
    since: int  # the minor version from which it needs no extension
    until: int  # the one from which a VkPhysicalDeviceVulkan1xFeatures takes its place
    extensions: tuple[str, ...]  # any one brings it
    words: tuple[str, ...]  # as a profile names each: "maxMeshWorkGroupSize[0]", "meshShaderNV"

    def known(self, minor: int, extensions: Collection[str]) -> bool:
        brought = minor >= self.since or any(name in extensions for name in self.extensions)
        return brought and minor < self.until


EXTENSIONS = {name: Extension(*row[:3]) for name, row in _ROWS.items()}
FEATURE_STRUCTS = {n: ChainedStruct(*row) for n, row in vulkan_tables.FEATURE_STRUCTS.items()}
PROPERTY_STRUCTS = {n: ChainedStruct(*row) for n, row in vulkan_tables.PROPERTY_STRUCTS.items()}
# All that a profile can list as a feature, which includes the properties that are yes or no.
FEATURE_NAMES = frozenset(
    {name for struct in FEATURE_STRUCTS.values() for name in struct.words}
    | {*PROPERTY_FLAGS, *SUBGROUP_BITS}
)
