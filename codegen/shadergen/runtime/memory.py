"""Device memory: a pool of buffers, and copies to and from them. The caller holds the lock."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.runtime import api
from shadergen.runtime.api import NULL, Handle, check, ffi, vk
from shadergen.runtime.commands import Commands
from shadergen.runtime.instance import Physical

_MOST_IDLE_BYTES = 256 << 20
_MOST_IDLE_BUFFERS = 512  # some drivers allow only 4,096 allocations
_ZERO_VEC4 = bytes(16)
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_CACHED = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
# Vulkan promises coherent memory, and it needs no flushes.
_HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)


def padded(size: int) -> int:
    """Whole vec4s, so that a shader may read the last elements four at a time; and never 0."""
    return (size + 15) // 16 * 16 if size else 16


class _Block(NamedTuple):
    handle: Handle
    memory: Handle
    capacity: int
    mapped: Any  # None where the host cannot reach it


class Buffer:
    """A lease on a pooled buffer, which ends with the last reference to it."""

    __slots__ = ("_block", "_returned", "handle", "mapped", "size")

    def __init__(self, block: _Block, size: int, returned: deque[_Block]) -> None:
        self._block, self._returned = block, returned
        self.handle, self.mapped, self.size = block.handle, block.mapped, size

    def __del__(self) -> None:
        # The collector can run this in any thread at any time, so it must not touch the pool.
        self._returned.append(self._block)


class Memory:
    def __init__(
        self, device: Handle, physical: Physical, commands: Commands, staging: bool
    ) -> None:
        self._device, self._commands = device, commands
        ask = vk.vkGetPhysicalDeviceMemoryProperties
        found = api.fetch("VkPhysicalDeviceMemoryProperties", ask, physical.handle)
        self._types = [found.memoryTypes[i].propertyFlags for i in range(found.memoryTypeCount)]
        # On a discrete GPU the host's window into device memory is small, and slow to read.
        self.staging = staging or physical.type not in ("cpu", "integrated")
        self._blocks: dict[Handle, _Block] = {}
        self._idle: defaultdict[tuple[int, bool], list[_Block]] = defaultdict(list)
        self._idle_bytes = self._idle_count = 0
        self._returned: deque[_Block] = deque()
        self._retired: deque[Callable[[], None]] = deque()
        self._others: set[Callable[[], None]] = set()

    @property
    def allocated(self) -> int:
        return sum(block.capacity for block in self._blocks.values())

    def buffer(self, size: int, host: bool = False) -> Buffer:
        """A buffer with any content. `host` asks for one that is mapped even when staging."""
        if self._returned or self._retired:
            self.collect()
        size, mapped = padded(size), host or not self.staging
        # Capacities come in four steps between powers of two: easy to reuse, under 25% waste.
        step = 1 << max(size.bit_length() - 3, 8)
        capacity = (size + step - 1) // step * step
        if idle := self._idle[capacity, mapped]:
            self._idle_bytes -= capacity
            self._idle_count -= 1
            return Buffer(idle.pop(), size, self._returned)
        return Buffer(self._create(capacity, mapped), size, self._returned)

    def upload(self, data: Any, host: bool = False) -> Buffer:
        """A buffer that holds these bytes, and zeros in its padding."""
        source = self.buffer(len(data), host=True)
        ffi.memmove(source.mapped + source.size - 16, _ZERO_VEC4, 16)
        ffi.memmove(source.mapped, data, len(data))
        return self.copy(source) if self.staging and not host else source

    def clear_padding(self, buffer: Buffer, recording: Handle) -> bool:
        """Zero the last vec4 of a new buffer. Tells whether that took a command."""
        if buffer.mapped is None:
            vk.vkCmdFillBuffer(recording, buffer.handle, buffer.size - 16, 16, 0)
            return True
        buffer.mapped[buffer.size - 16 : buffer.size] = _ZERO_VEC4
        return False

    def download(self, buffer: Buffer, into: Any) -> None:
        source = buffer if buffer.mapped is not None else self.copy(buffer, host=True)
        ffi.memmove(into, source.mapped, len(into))

    def copy(self, source: Buffer, host: bool = False) -> Buffer:
        target = self.buffer(source.size, host)
        region = api.new("BufferCopy", size=source.size)
        vk.vkCmdCopyBuffer(self._commands.begin(), source.handle, target.handle, 1, region)
        self._commands.finish()
        return target

    def allocate(self, needs: Any, mapped: bool) -> Handle:
        """Memory that meets a VkMemoryRequirements. Gives up the idle buffers before it fails."""
        choices = [_LOCAL, 0]
        if mapped:
            near = [] if self.staging else [_HOST | _LOCAL | _CACHED, _HOST | _LOCAL]
            choices = [*near, _HOST | _CACHED, _HOST]
        index = next(
            index
            for flags in choices
            for index, offered in enumerate(self._types)
            if needs.memoryTypeBits >> index & 1 and offered & flags == flags
        )
        info = api.new("MemoryAllocateInfo", allocationSize=needs.size, memoryTypeIndex=index)
        memory = ffi.new("VkDeviceMemory*")
        if vk.vkAllocateMemory(self._device, info, NULL, memory) < 0:
            self._trim()
            result = vk.vkAllocateMemory(self._device, info, NULL, memory)
            check(result, f"allocating {needs.size:,} bytes of device memory")
        return memory[0]

    def _create(self, capacity: int, mapped: bool) -> _Block:
        device, memory = self._device, NULL
        handle = api.create("Buffer", device, size=capacity, usage=_USAGE)
        try:
            ask = vk.vkGetBufferMemoryRequirements
            memory = self.allocate(api.fetch("VkMemoryRequirements", ask, device, handle), mapped)
            check(vk.vkBindBufferMemory(device, handle, memory, 0), "vkBindBufferMemory")
            address = None
            if mapped:
                start = api.fetch("void*", vk.vkMapMemory, device, memory, 0, capacity, 0)
                address = ffi.cast("char*", start)
        except DeviceError:
            self._destroy(_Block(handle, memory, capacity, None))
            raise
        self._blocks[handle] = _Block(handle, memory, capacity, address)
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
            self._idle[block.capacity, block.mapped is not None].append(block)
            self._idle_bytes += block.capacity
            self._idle_count += 1

    def _trim(self) -> None:
        for blocks in self._idle.values():
            while blocks:
                self._destroy(blocks.pop())
        self._idle_bytes = self._idle_count = 0

    def _destroy(self, block: _Block) -> None:
        self._blocks.pop(block.handle, None)
        vk.vkDestroyBuffer(self._device, block.handle, NULL)
        vk.vkFreeMemory(self._device, block.memory, NULL)

    def close(self) -> None:
        while self._others:
            self._others.pop()()
        for block in list(self._blocks.values()):
            self._destroy(block)
