"""Device memory: a pool of buffers, and copies to and from them. The caller holds the lock."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, check, ffi, vk
from shadergen.runtime.vulkan.commands import CommandBuffer
from shadergen.runtime.vulkan.heap import WHOLE_SIZE, Heap, Slot, capacity_for
from shadergen.runtime.vulkan.instance import PhysicalDevice
from shadergen.runtime.vulkan.memory_types import CACHED, COHERENT, Use, memory_types
from shadergen.runtime.work import Span, padded

_MOST_IDLE_BYTES = 256 << 20
_MOST_IDLE_BUFFERS = 512
_ZERO_VEC4 = bytes(16)
_MOST_READBACK_BYTES = 32 << 20  # a longer array comes back in pieces
_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)


class _Block(NamedTuple):
    handle: Handle
    slot: Slot
    capacity: int
    mapped: Any  # None where the host cannot reach it
    use: Use


class Buffer:
    """A lease on a pooled buffer, which ends with the last reference to it."""

    __slots__ = ("_returned", "block", "handle", "mapped")

    def __init__(self, block: _Block, returned: deque[_Block]) -> None:
        self.block, self._returned = block, returned
        self.handle, self.mapped = block.handle, block.mapped

    def __del__(self) -> None:
        # The collector can run this in any thread at any time, so it must not touch the pool.
        self._returned.append(self.block)


class Memory:
    def __init__(
        self, physical: PhysicalDevice, commands: CommandBuffer, staging: bool, addresses: bool
    ) -> None:
        self._device, self._commands = commands.queue.device, commands
        self._usage = _USAGE | addresses * vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
        types = memory_types(physical.handle)
        self._has_cached = any(each.flags & CACHED for each in types)
        # On a discrete GPU the host's window into device memory is small, and slow to read.
        self.staging = staging or physical.type not in ("cpu", "integrated")
        self.heap = Heap(self._device, types, self.staging, addresses, self._trim)
        self._blocks: dict[Handle, _Block] = {}
        self._idle: defaultdict[tuple[int, Use], list[_Block]] = defaultdict(list)
        self._idle_bytes = self._idle_count = 0
        self._returned: deque[_Block] = deque()
        self._retired: deque[Callable[[], None]] = deque()
        self._others: set[Callable[[], None]] = set()

    @property
    def allocated(self) -> int:
        return sum(block.capacity for block in self._blocks.values())

    def buffer(self, size: int, host: bool = False) -> Span:
        """A buffer with any content. `host` asks for one that is mapped even when staging."""
        if host or self.staging:
            return self._lease(size, "host" if host else "device")
        try:
            return self._lease(size, "host")
        except DeviceError:  # an integrated GPU may have room left that the host cannot see
            return self._lease(size, "device")

    def _lease(self, size: int, use: Use) -> Span:
        if self._returned or self._retired:
            self.collect()
        size = padded(size)
        capacity = capacity_for(size)
        if idle := self._idle[capacity, use]:
            self._idle_bytes -= capacity
            self._idle_count -= 1
            return Span(Buffer(idle.pop(), self._returned), 0, size)
        return Span(Buffer(self._create(capacity, use), self._returned), 0, size)

    def upload(self, data: Any, host: bool = False) -> Span:
        source = self.buffer(len(data), host=True)
        self.clear_padding(source)
        ffi.memmove(source.storage.mapped, data, len(data))
        if self.staging and not host:
            return self._transfer(source, self.buffer(source.size))
        return source

    def clear_padding(self, span: Span) -> bool:
        """Zero the last vec4 of a new buffer, if the host can reach it."""
        if (mapped := span.storage.mapped) is not None:
            mapped[span.size - 16 : span.size] = _ZERO_VEC4
        return mapped is not None

    def download(self, source: Span, into: Any) -> None:
        quick_to_read = source.storage.block.slot.slab.flags & CACHED or not self._has_cached
        if source.storage.mapped is not None and quick_to_read:
            self._read(source, into)
            return
        for start in range(0, len(into), _MOST_READBACK_BYTES):
            piece = into[start : start + _MOST_READBACK_BYTES]
            target = self._lease(len(piece), "readback")
            self._read(self._transfer(source.part(start, len(piece)), target), piece)

    def _read(self, source: Span, into: Any) -> None:
        slab = source.storage.block.slot.slab
        if not slab.flags & COHERENT:
            whole = api.new("MappedMemoryRange", memory=slab.memory, size=WHOLE_SIZE)
            check(vk.vkInvalidateMappedMemoryRanges(self._device, 1, whole), "reading memory")
        ffi.memmove(into, source.storage.mapped + source.offset, len(into))

    def _transfer(self, source: Span, target: Span) -> Span:
        region = api.new("BufferCopy", srcOffset=source.offset, size=source.size)
        handles = source.storage.handle, target.storage.handle
        vk.vkCmdCopyBuffer(self._commands.begin(), *handles, 1, region)
        self._commands.finish()
        return target

    def _create(self, capacity: int, use: Use) -> _Block:
        device = self._device
        with ExitStack() as cleanup:
            handle = api.own(cleanup, "Buffer", device, size=capacity, usage=self._usage)
            ask = vk.vkGetBufferMemoryRequirements
            slot = self.heap.take(api.fetch("VkMemoryRequirements", ask, device, handle), use)
            cleanup.callback(self.heap.give_back, slot)
            slab, offset = slot
            check(vk.vkBindBufferMemory(device, handle, slab.memory, offset), "vkBindBufferMemory")
            cleanup.pop_all()
        mapped = None if slab.mapped is None else slab.mapped + offset
        self._blocks[handle] = _Block(handle, slot, capacity, mapped, use)
        return self._blocks[handle]

    def adopt(self, destroy: Callable[[], None]) -> Callable[[], None]:
        """Take charge of an object outside the pool. Any thread may call the result to end it."""
        self._others.add(destroy)
        return lambda: self._retired.append(destroy)

    def collect(self) -> None:
        while self._retired:
            destroy = self._retired.pop()
            self._others.remove(destroy)
            destroy()
        while self._returned:
            block = self._returned.pop()
            if block.capacity > _MOST_IDLE_BYTES:
                self._destroy(block)
                continue
            crowded = self._idle_count >= _MOST_IDLE_BUFFERS
            if crowded or self._idle_bytes + block.capacity > _MOST_IDLE_BYTES:
                self._trim()  # what came back last is the likeliest to be wanted again
            self._idle[block.capacity, block.use].append(block)
            self._idle_bytes += block.capacity
            self._idle_count += 1

    def _trim(self) -> bool:
        had_any = self._idle_count > 0
        for blocks in self._idle.values():
            while blocks:
                self._destroy(blocks.pop())
        self._idle_bytes = self._idle_count = 0
        return had_any

    def _destroy(self, block: _Block) -> None:
        self._blocks.pop(block.handle, None)
        vk.vkDestroyBuffer(self._device, block.handle, NULL)
        self.heap.give_back(block.slot)

    def close(self) -> None:
        while self._others:
            self._others.pop()()
        for block in list(self._blocks.values()):
            self._destroy(block)
