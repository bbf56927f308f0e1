"""Vulkan's extensions, and the structures in which a device lists what it has."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.khronos import vulkan_tables
from shadergen.registry.vulkan_tables import PROPERTY_FLAGS, SUBGROUP_BITS


class Extension(NamedTuple):
    of_device: bool  # or else of the instance
    core_minor: int | None  # the Vulkan 1.x that took it in
    promoted_to: str  # that version, or a later extension
    depends: tuple[tuple[str, ...], ...]  # any one choice, with all its extensions and versions
    guard: str  # the macro without which Vulkan's headers leave it out


class FeatureStruct(NamedTuple):
    """After `sType` and `pNext`, every member is a VkBool32.

    VkPhysicalDeviceFeatures has neither of the two, so its `type_name` is empty.
    """

    name: str
    type_name: str
    type: int  # the value of sType
    aliases: tuple[str, ...]
    core_minor: int | None
    extensions: tuple[str, ...]  # any one brings it
    guard: str
    members: tuple[str, ...]
    renamed: dict[str, str]

    @property
    def features(self) -> tuple[str, ...]:
        """Each member's name in a profile. A vendor's twin of a feature is like `meshShaderNV`."""
        return tuple(self.renamed.get(member, member) for member in self.members)


class PropertyStruct(NamedTuple):
    name: str
    type_name: str
    type: int
    aliases: tuple[str, ...]
    core_minor: int | None
    extensions: tuple[str, ...]
    guard: str
    members: tuple[tuple[str, str, int], ...]  # name, C type and length; each item has 4 bytes


EXTENSIONS = {name: Extension._make(row) for name, row in vulkan_tables.EXTENSIONS.items()}
FEATURE_STRUCTS = {
    name: FeatureStruct(name, *row) for name, row in vulkan_tables.FEATURE_STRUCTS.items()
}
PROPERTY_STRUCTS = {
    name: PropertyStruct(name, *row) for name, row in vulkan_tables.PROPERTY_STRUCTS.items()
}
# All that a profile can list as a feature, which includes the properties that are yes or no.
FEATURE_NAMES = frozenset(
    {name for struct in FEATURE_STRUCTS.values() for name in struct.features}
    | {*PROPERTY_FLAGS, *SUBGROUP_BITS}
)
