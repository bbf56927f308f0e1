"""Device memory comes in slabs, since some drivers allow only 4,096 allocations.

A slab has slots of one size. Buffers and images never share one, so no granularity lies between.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.memory_types import MemoryType, Use, ranked

WHOLE_SIZE = 2**64 - 1
_FIRST_SLAB, _LARGEST_SLAB = 256 << 10, 64 << 20


def capacity_for(size: int) -> int:
    """Four steps between powers of two: easy to reuse, and under 25% waste."""
    step = 1 << max(size.bit_length() - 3, 8)
    return size + -size % step


@dataclass(eq=False)
class Slab:
    memory: Handle
    flags: int  # of its memory type
    mapped: Any  # None where the host cannot reach it
    slots: int
    free: list[int]  # offsets
    siblings: list[Slab]


class Slot(NamedTuple):
    slab: Slab
    offset: int


class Heap:
    def __init__(
        self,
        device: Handle,
        types: list[MemoryType],
        staging: bool,
        addresses: bool,
        make_room: Callable[[], bool],
    ) -> None:
        """`make_room` gives up what is kept for reuse, and tells whether there was any."""
        self._device, self._types, self._staging = device, types, staging
        self._addresses, self._make_room = addresses, make_room
        self._slabs: defaultdict[Any, list[Slab]] = defaultdict(list)

    def take(self, needs: Any, use: Use, for_image: bool = False) -> Slot:
        """Memory that meets a VkMemoryRequirements."""
        size = capacity_for(needs.size)
        size += -size % needs.alignment
        slabs = self._slabs[size, use, needs.memoryTypeBits, for_image]
        slab = next((each for each in slabs if each.free), None)
        if slab is None:  # each is as large as those before it together
            total = min(max(size * sum(each.slots for each in slabs), _FIRST_SLAB), _LARGEST_SLAB)
            slab = self._allocate(size, max(total // size, 1), needs.memoryTypeBits, use)
            slab.siblings = slabs
            slabs.append(slab)
        return Slot(slab, slab.free.pop())

    def give_back(self, slot: Slot) -> None:
        slab = slot.slab
        slab.free.append(slot.offset)
        if len(slab.free) == slab.slots:
            slab.siblings.remove(slab)
            vk.vkFreeMemory(self._device, slab.memory, NULL)

    def _allocate(self, size: int, slots: int, type_bits: int, use: Use) -> Slab:
        """Of the best type that has room, if only for one slot."""
        memory, result = ffi.new("VkDeviceMemory*"), vk.VK_ERROR_OUT_OF_DEVICE_MEMORY
        flags = vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT
        chain = api.new("MemoryAllocateFlagsInfo", flags=flags) if self._addresses else NULL
        for kind in ranked(self._types, use, self._staging):
            for count in dict.fromkeys((slots, 1)) if type_bits >> kind.number & 1 else ():
                if count * size > kind.heap_size:
                    continue
                info = api.new(
                    "MemoryAllocateInfo",
                    pNext=chain,
                    allocationSize=count * size,
                    memoryTypeIndex=kind.number,
                )
                result = vk.vkAllocateMemory(self._device, info, NULL, memory)
                if result < 0 and self._make_room():  # better that than a slower type
                    result = vk.vkAllocateMemory(self._device, info, NULL, memory)
                if result >= 0:
                    offsets = list(range(0, count * size, size))[::-1]
                    return Slab(
                        memory[0], kind.flags, self._map(memory[0], use), count, offsets, []
                    )
        raise api.failure(result, f"allocating {size:,} bytes of device memory")

    def _map(self, memory: Handle, use: Use) -> Any:
        if use == "device":
            return None
        try:
            start = api.fetch("void*", vk.vkMapMemory, self._device, memory, 0, WHOLE_SIZE, 0)
        except DeviceError:
            vk.vkFreeMemory(self._device, memory, NULL)
            raise
        return ffi.cast("char*", start)
