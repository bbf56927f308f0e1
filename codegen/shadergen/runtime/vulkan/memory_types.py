"""Which of a device's memory types suit a use, and in what order to try them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import Handle, vk

LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
VISIBLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
COHERENT = vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
CACHED = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
# Any other flag marks a type for a special purpose, or one that needs a feature to be enabled.
_ORDINARY = LOCAL | VISIBLE | COHERENT | CACHED

# What the host does with the memory: nothing, write it (and perhaps read it), or only read it.
Use = Literal["device", "host", "readback"]


class MemoryType(NamedTuple):
    number: int
    flags: int
    heap_size: int


def memory_types(physical: Handle) -> list[MemoryType]:
    ask = vk.vkGetPhysicalDeviceMemoryProperties
    found = api.fetch("VkPhysicalDeviceMemoryProperties", ask, physical)
    return [
        MemoryType(number, each.propertyFlags, found.memoryHeaps[each.heapIndex].size)
        for number, each in enumerate(found.memoryTypes[0 : found.memoryTypeCount])
        if not each.propertyFlags & ~_ORDINARY
    ]


def ranked(types: Sequence[MemoryType], use: Use, staging: bool) -> list[MemoryType]:
    """The types that can serve, best first. Among equals, the driver's own order holds."""
    if use == "device":
        # The part of device memory that the host can see is often small, so it comes second.
        return sorted(types, key=lambda each: (not each.flags & LOCAL, bool(each.flags & VISIBLE)))

    def drawbacks(each: MemoryType) -> tuple[bool, bool]:
        # To read uncached memory is many times slower, which outweighs being near the device.
        local = bool(each.flags & LOCAL)
        return not each.flags & CACHED, local if staging else not local

    # Vulkan promises a coherent type, and what is written there needs no flush.
    needed = VISIBLE if use == "readback" else VISIBLE | COHERENT
    return sorted((each for each in types if each.flags & needed == needed), key=drawbacks)
