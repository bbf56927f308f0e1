"""Asks a device what it offers, and opens it with the features that shaders can need."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.model.features import CORE_FEATURES, FEATURE_STRUCTS
from shadergen.registry.device import LIMITS, DeviceProfile, api_version
from shadergen.registry.profiles import subgroup_features
from shadergen.runtime import api
from shadergen.runtime.api import NULL, Handle, ffi, vk
from shadergen.runtime.instance import Physical

# The first must be enabled wherever it exists; the second admits debug information and printf.
_EXTENSIONS = ("VK_KHR_portability_subset", "VK_KHR_shader_non_semantic_info")


def open_device(physical: Physical, without: Collection[str]) -> tuple[Handle, int, DeviceProfile]:
    """The logical device, the family of its queue, and what was enabled.

    Features are fixed when a device is made, before its libraries are known. So all that a shader
    can ask for are enabled, and no others: robustness, for one, would slow every kernel.
    """
    offered = api.extension_names(vk.vkEnumerateDeviceExtensionProperties, physical.handle, NULL)
    extensions = [name for name in _EXTENSIONS if name in offered]
    groups: list[tuple[Any, Iterable[str]]] = []
    chain = NULL
    for struct in FEATURE_STRUCTS:
        core = struct.core_minor and physical.version >= api_version(1, struct.core_minor)
        if core or struct.extension in offered:
            if not core:
                extensions.append(struct.extension)
            kind = getattr(vk, f"VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_{struct.type}")
            chain = api.new(f"PhysicalDevice{struct.name}", sType=kind, pNext=chain)
            groups.append((chain[0], struct.features))
    head = api.new("PhysicalDeviceFeatures2", pNext=chain)
    vk.vkGetPhysicalDeviceFeatures2(physical.handle, head)

    enabled = set(_subgroup_features(physical)) - set(without)
    for values, wanted in (*groups, (head.features, CORE_FEATURES)):
        for name, _ in ffi.typeof(values).fields:
            if name in wanted and name not in without and getattr(values, name):
                enabled.add(name)
            elif name not in ("sType", "pNext"):
                setattr(values, name, 0)

    family = _compute_family(physical)
    info = api.new(
        "DeviceCreateInfo",
        pNext=head,
        queueCreateInfoCount=1,
        pQueueCreateInfos=[{"queueFamilyIndex": family, "queueCount": 1, "pQueuePriorities": [1]}],
        enabledExtensionCount=len(extensions),
        ppEnabledExtensionNames=extensions,
    )
    handle = api.fetch("VkDevice", vk.vkCreateDevice, physical.handle, info, NULL)
    return handle, family, DeviceProfile(physical.vendor, enabled, _limits(physical), physical.name)


def _subgroup_features(physical: Physical) -> list[str]:
    subgroup = api.new("PhysicalDeviceSubgroupProperties")
    properties = api.new("PhysicalDeviceProperties2", pNext=subgroup)
    vk.vkGetPhysicalDeviceProperties2(physical.handle, properties)
    return subgroup_features(subgroup.supportedOperations)


def _limits(physical: Physical) -> dict[str, Any]:
    limits: dict[str, Any] = {"apiVersion": physical.version}
    for name in {name.partition("[")[0] for name in LIMITS}:
        value = getattr(physical.properties.limits, name)
        limits[name] = value if isinstance(value, int) else list(value)
    return limits


def _compute_family(physical: Physical) -> int:
    ask = vk.vkGetPhysicalDeviceQueueFamilyProperties
    families = api.fetch_all("VkQueueFamilyProperties", ask, physical.handle)
    for index, family in enumerate(families):
        if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT:
            return index
    raise DeviceError(f"{physical.name} has no compute queue")
