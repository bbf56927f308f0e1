"""Device memory: a pool of buffers, and copies to and from them. The caller holds the lock."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.runtime import api
from shadergen.runtime.api import NULL, Handle, check, ffi, vk
from shadergen.runtime.commands import CommandBuffer
from shadergen.runtime.instance import PhysicalDevice
from shadergen.runtime.memory_types import CACHED, COHERENT, MemoryType, Use, memory_types, ranked

_MOST_IDLE_BYTES = 256 << 20
_MOST_IDLE_BUFFERS = 512  # some drivers allow only 4,096 allocations
_ZERO_VEC4 = bytes(16)
_MOST_READBACK_BYTES = 32 << 20  # a longer array comes back in pieces
_WHOLE_SIZE = 2**64 - 1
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
    use: Use
    flags: int  # of its memory type


class Buffer:
    """A lease on a pooled buffer, which ends with the last reference to it."""

    __slots__ = ("_returned", "block", "handle", "mapped", "size")

    def __init__(self, block: _Block, size: int, returned: deque[_Block]) -> None:
        self.block, self._returned = block, returned
        self.handle, self.mapped, self.size = block.handle, block.mapped, size

    def __del__(self) -> None:
        # The collector can run this in any thread at any time, so it must not touch the pool.
        self._returned.append(self.block)


class Memory:
    def __init__(
        self, device: Handle, physical: PhysicalDevice, commands: CommandBuffer, staging: bool
    ) -> None:
        self._device, self._commands = device, commands
        self._types = memory_types(physical.handle)
        self._has_cached = any(each.flags & CACHED for each in self._types)
        # On a discrete GPU the host's window into device memory is small, and slow to read.
        self.staging = staging or physical.type not in ("cpu", "integrated")
        self._blocks: dict[Handle, _Block] = {}
        self._idle: defaultdict[tuple[int, Use], list[_Block]] = defaultdict(list)
        self._idle_bytes = self._idle_count = 0
        self._returned: deque[_Block] = deque()
        self._retired: deque[Callable[[], None]] = deque()
        self._others: set[Callable[[], None]] = set()

    @property
    def allocated(self) -> int:
        return sum(block.capacity for block in self._blocks.values())

    def buffer(self, size: int, host: bool = False) -> Buffer:
        """A buffer with any content. `host` asks for one that is mapped even when staging."""
        if host or self.staging:
            return self._lease(size, "host" if host else "device")
        try:
            return self._lease(size, "host")
        except DeviceError:  # an integrated GPU may have room left that the host cannot see
            return self._lease(size, "device")

    def readback(self, size: int) -> Buffer:
        """A buffer for the device to write, and for `download` to read."""
        return self._lease(size, "readback")

    def _lease(self, size: int, use: Use) -> Buffer:
        if self._returned or self._retired:
            self.collect()
        size = padded(size)
        # Capacities come in four steps between powers of two: easy to reuse, under 25% waste.
        step = 1 << max(size.bit_length() - 3, 8)
        capacity = (size + step - 1) // step * step
        if idle := self._idle[capacity, use]:
            self._idle_bytes -= capacity
            self._idle_count -= 1
            return Buffer(idle.pop(), size, self._returned)
        return Buffer(self._create(capacity, use), size, self._returned)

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
        quick_to_read = buffer.block.flags & CACHED or not self._has_cached
        if buffer.mapped is not None and quick_to_read:
            self._read(buffer, into)
            return
        for start in range(0, len(into), _MOST_READBACK_BYTES):
            piece = into[start : start + _MOST_READBACK_BYTES]
            self._read(self.transfer(buffer, start, self.readback(len(piece))), piece)

    def _read(self, source: Buffer, into: Any) -> None:
        if not source.block.flags & COHERENT:
            whole = api.new("MappedMemoryRange", memory=source.block.memory, size=_WHOLE_SIZE)
            check(vk.vkInvalidateMappedMemoryRanges(self._device, 1, whole), "reading memory")
        ffi.memmove(into, source.mapped, len(into))

    def copy(self, source: Buffer) -> Buffer:
        return self.transfer(source, 0, self.buffer(source.size))

    def transfer(self, source: Buffer, start: int, target: Buffer) -> Buffer:
        """Fill `target` with the bytes of `source` from `start` on."""
        region = api.new("BufferCopy", srcOffset=start, size=target.size)
        vk.vkCmdCopyBuffer(self._commands.begin(), source.handle, target.handle, 1, region)
        self._commands.finish()
        return target

    def allocate(self, needs: Any, use: Use) -> tuple[Handle, MemoryType]:
        """Memory that meets a VkMemoryRequirements, of the best type that has room."""
        memory, result = ffi.new("VkDeviceMemory*"), vk.VK_ERROR_OUT_OF_DEVICE_MEMORY
        for kind in ranked(self._types, use, self.staging):
            if not needs.memoryTypeBits >> kind.number & 1 or needs.size > kind.heap_size:
                continue
            info = api.new(
                "MemoryAllocateInfo", allocationSize=needs.size, memoryTypeIndex=kind.number
            )
            result = vk.vkAllocateMemory(self._device, info, NULL, memory)
            if result < 0 and self._idle_count:  # better to give those up than take a slower type
                self._trim()
                result = vk.vkAllocateMemory(self._device, info, NULL, memory)
            if result >= 0:
                return memory[0], kind
        raise api.failure(result, f"allocating {needs.size:,} bytes of device memory")

    def _create(self, capacity: int, use: Use) -> _Block:
        device, memory = self._device, NULL
        handle = api.create("Buffer", device, size=capacity, usage=_USAGE)
        try:
            ask = vk.vkGetBufferMemoryRequirements
            needs = api.fetch("VkMemoryRequirements", ask, device, handle)
            memory, kind = self.allocate(needs, use)
            check(vk.vkBindBufferMemory(device, handle, memory, 0), "vkBindBufferMemory")
            address = None
            if use != "device":
                start = api.fetch("void*", vk.vkMapMemory, device, memory, 0, _WHOLE_SIZE, 0)
                address = ffi.cast("char*", start)
        except DeviceError:
            self._destroy(_Block(handle, memory, capacity, None, use, 0))
            raise
        self._blocks[handle] = _Block(handle, memory, capacity, address, use, kind.flags)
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
