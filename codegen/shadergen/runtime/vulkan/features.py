"""Asks a device what it offers, and opens it with the features that shaders can need."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.khronos.enabling import FEATURES, PORTABILITY, PROPERTIES, with_dependencies
from shadergen.khronos.vulkan import FEATURE_STRUCTS, PROPERTY_STRUCTS, ChainedStruct
from shadergen.registry.device import DeviceProfile
from shadergen.registry.hardware import ALL_LIMITS, LIMITS, QUAD_STAGES, SUBGROUP_STAGES
from shadergen.registry.vulkan_tables import PROPERTY_FLAGS, SUBGROUP_BITS
from shadergen.runtime.shader_needs import (
    SHADER_EXTENSIONS,
    SHADER_FEATURES,
    SHADER_STRUCTS,
    compatible,
)
from shadergen.runtime.subgroups import SubgroupSizes, subgroup_sizes
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.instance import PhysicalDevice

_HEADER = "VkBaseOutStructure"


class _Chain:
    """Feature or property structures, most of them newer than the `vulkan` package.

    Keep it for as long as Vulkan may read `head`.
    """

    def __init__(self, structs: Iterable[ChainedStruct]) -> None:
        self.head: Any = NULL
        self._links: list[tuple[ChainedStruct, Any, Any]] = []  # with the memory, and its words
        for struct in reversed(list(structs)):
            # In units of 8 bytes, which gives the alignment and the padding of a structure.
            memory = ffi.new("uint64_t[]", ffi.sizeof(_HEADER) // 8 + len(struct.words) // 2 + 1)
            header = ffi.cast(f"{_HEADER}*", memory)
            header.sType, header.pNext = struct.type, self.head
            self.head = header
            self._links.append((struct, memory, ffi.cast("uint32_t*", header + 1)))

    def read(self) -> dict[str, int]:
        return {
            name: words[index]
            for struct, _, words in self._links
            for index, name in enumerate(struct.words)
        }

    def enable_only(self, features: Collection[str]) -> None:
        for struct, _, words in self._links:
            words[0 : len(struct.words)] = [name in features for name in struct.words]


def open_device(
    physical: PhysicalDevice, without: Collection[str], extra: Collection[str]
) -> tuple[Handle, int, DeviceProfile, SubgroupSizes]:
    """The logical device, the family of its queue, what was enabled, and its subgroup sizes.

    Features are fixed when a device is made, before its libraries are known. So all that a shader
    can ask for are enabled, and no others: robustness, for one, would slow every kernel.
    `extra` names further features and extensions to enable, if the device has them.
    """
    minor = physical.version >> 12 & 1023
    offered = api.extension_names(vk.vkEnumerateDeviceExtensionProperties, physical.handle, NULL)
    wanted = [
        *SHADER_STRUCTS,
        *(each for each in FEATURES if not set(extra).isdisjoint(each.words)),
    ]
    supported = _supported_features(physical, wanted, minor, offered) & {*SHADER_FEATURES, *extra}
    allowed = compatible(supported | offered, without)

    usable, extensions = set(), offered & {PORTABILITY}
    for name in allowed & offered & {*SHADER_EXTENSIONS, *extra}:
        if (needed := with_dependencies(name, minor, allowed)) is not None:
            usable.add(name)
            extensions |= needed
    structs = [struct for struct in wanted if struct.known(minor, extensions)]
    features = allowed & {name for struct in structs for name in struct.words}
    chain = _Chain(structs)
    chain.enable_only(features)

    family = _compute_family(physical)
    info = api.new(
        "DeviceCreateInfo",
        pNext=chain.head,
        queueCreateInfoCount=1,
        pQueueCreateInfos=[{"queueFamilyIndex": family, "queueCount": 1, "pQueuePriorities": [1]}],
        enabledExtensionCount=len(extensions),
        ppEnabledExtensionNames=sorted(extensions),
    )
    handle = api.fetch("VkDevice", vk.vkCreateDevice, physical.handle, info, NULL)

    properties = _properties(physical, minor, extensions)
    profile = DeviceProfile(
        physical.vendor,
        features | (_flags(properties) - set(without)),
        _limits(physical, properties),
        physical.name,
        extensions=usable | extensions,
    )
    return handle, family, profile, subgroup_sizes(profile, properties)


def describe_offer(physical: PhysicalDevice) -> dict[str, Any]:
    """All that it supports, as a block of a Vulkan Profiles file."""
    minor = physical.version >> 12 & 1023
    offered = api.extension_names(vk.vkEnumerateDeviceExtensionProperties, physical.handle, NULL)
    features, values = (
        _supported_features(physical, FEATURES, minor, offered),
        _properties(physical, minor, offered),
    )
    properties: dict[str, dict[str, Any]] = {}
    for name, struct in PROPERTY_STRUCTS.items():
        for word in struct.words if struct.known(minor, offered) else ():
            key, is_item, _ = word.partition("[")
            members = properties.setdefault(name, {})
            members[key] = [*members.get(key, ()), values[word]] if is_item else values[word]
    properties["VkPhysicalDeviceProperties"] = {
        "deviceName": physical.name,
        "deviceType": physical.properties.deviceType,
        "vendorID": physical.properties.vendorID,
        "limits": _plain_limits(physical),
    }
    return {
        "extensions": dict.fromkeys(sorted(offered), 1),
        "features": {
            name: {word: True for word in struct.words if word in features}
            for name, struct in FEATURE_STRUCTS.items()
            if struct.known(minor, offered) and not features.isdisjoint(struct.words)
        },
        "properties": properties,
    }


def _supported_features(
    physical: PhysicalDevice,
    structs: Iterable[ChainedStruct],
    minor: int,
    extensions: Collection[str],
) -> set[str]:
    chain = _Chain(struct for struct in structs if struct.known(minor, extensions))
    vk.vkGetPhysicalDeviceFeatures2(physical.handle, ffi.cast("void*", chain.head))
    return {name for name, on in chain.read().items() if on}


def _properties(
    physical: PhysicalDevice, minor: int, extensions: Collection[str]
) -> dict[str, int]:
    chain = _Chain(struct for struct in PROPERTIES if struct.known(minor, extensions))
    head = api.new("PhysicalDeviceProperties2", pNext=chain.head)
    vk.vkGetPhysicalDeviceProperties2(physical.handle, head)
    return chain.read()


def _flags(properties: dict[str, int]) -> set[str]:
    """The properties that a profile lists among its features."""
    operations = properties["supportedOperations"]
    flags = {name for name, bit in SUBGROUP_BITS.items() if operations >> bit & 1}
    return flags | {name for name in PROPERTY_FLAGS if properties.get(name)}


def _limits(physical: PhysicalDevice, properties: dict[str, int]) -> dict[str, Any]:
    limits: dict[str, Any] = {"apiVersion": physical.version}
    limits.update({name: properties[name] for name in ALL_LIMITS if name in properties})
    stages = properties["supportedStages"]
    limits.update({name: stages >> bit & 1 for name, (bit, _) in SUBGROUP_STAGES.items()})
    limits[QUAD_STAGES] = properties["quadOperationsInAllStages"]
    return limits | _plain_limits(physical)


def _plain_limits(physical: PhysicalDevice) -> dict[str, Any]:
    names = sorted({name.partition("[")[0] for name in LIMITS})
    values = ((name, getattr(physical.properties.limits, name)) for name in names)
    return {name: value if isinstance(value, int) else list(value) for name, value in values}


def _compute_family(physical: PhysicalDevice) -> int:
    ask = vk.vkGetPhysicalDeviceQueueFamilyProperties
    families = api.fetch_all("VkQueueFamilyProperties", ask, physical.handle)
    for index, family in enumerate(families):
        if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT:
            return index
    raise DeviceError(f"{physical.name} has no compute queue")
