"""A device's queue and its command buffers. The caller holds the device's lock."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, check, ffi, vk

_WAIT_NANOSECONDS = 50_000_000  # Python acts on Ctrl-C only between calls into the driver
_ONCE = vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
_TIMEOUT = vk.VK_TIMEOUT
_WRITERS = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_READERS = _WRITERS | vk.VK_PIPELINE_STAGE_HOST_BIT
_WRITES = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_READS = (
    vk.VK_ACCESS_SHADER_READ_BIT
    | vk.VK_ACCESS_UNIFORM_READ_BIT
    | vk.VK_ACCESS_TRANSFER_READ_BIT
    | vk.VK_ACCESS_HOST_READ_BIT
)


_BARRIER = api.new("MemoryBarrier", srcAccessMask=_WRITES, dstAccessMask=_WRITES | _READS)


def barrier(to: Handle) -> None:
    """Makes the writes so far visible to later commands, of any submission, and to the host."""
    vk.vkCmdPipelineBarrier(to, _WRITERS, _READERS, 0, 1, _BARRIER, 0, NULL, 0, NULL)


class Queue:
    def __init__(self, device: Handle, family: int, cleanup: ExitStack) -> None:
        self.device, self.family = device, family
        self.pending = False  # stays set if the wait for a submission is interrupted
        self._queue = api.fetch("VkQueue", vk.vkGetDeviceQueue, device, family, 0)
        self._fence = api.own(cleanup, "Fence", device)
        self._fences = ffi.new("VkFence[]", [self._fence])

    def submit(self, info: Any) -> None:
        # Ctrl-C surfaces as a call returns, so the flag changes just before the call it tells of.
        self.pending = True
        result = vk.vkQueueSubmit(self._queue, 1, info, self._fence)
        if result < 0:
            self.pending = False
            check(result, "vkQueueSubmit")
        self.wait()

    def wait(self) -> None:
        """Until the pending submission ends. Vulkan cannot cancel one, so Ctrl-C leaves it be."""
        result = _TIMEOUT
        while result == _TIMEOUT:
            result = vk.vkWaitForFences(self.device, 1, self._fences, 1, _WAIT_NANOSECONDS)
        self.pending = False
        vk.vkResetFences(self.device, 1, self._fences)
        check(result, "the dispatch")

    def running(self) -> bool:
        """Whether the device still works on a submission that nobody waits for."""
        return self.pending and vk.vkGetFenceStatus(self.device, self._fence) == vk.VK_NOT_READY


class CommandBuffer:
    def __init__(self, queue: Queue, cleanup: ExitStack) -> None:
        self.queue, device = queue, queue.device
        self._pool = api.own(cleanup, "CommandPool", device, queueFamilyIndex=queue.family)
        info = api.new("CommandBufferAllocateInfo", commandPool=self._pool, commandBufferCount=1)
        self.buffer: Handle = api.fetch(
            "VkCommandBuffer", vk.vkAllocateCommandBuffers, device, info
        )
        self._begin = api.new("CommandBufferBeginInfo")
        self._submit = api.new("SubmitInfo", commandBufferCount=1, pCommandBuffers=[self.buffer])

    def begin(self, once: bool = True) -> Handle:
        """Drops whatever an interrupted call had recorded."""
        self._begin.flags = _ONCE if once else 0
        check(vk.vkResetCommandPool(self.queue.device, self._pool, 0), "vkResetCommandPool")
        check(vk.vkBeginCommandBuffer(self.buffer, self._begin), "vkBeginCommandBuffer")
        return self.buffer

    def end(self) -> None:
        barrier(self.buffer)
        check(vk.vkEndCommandBuffer(self.buffer), "vkEndCommandBuffer")

    def submit(self) -> None:
        """And wait for it."""
        self.queue.submit(self._submit)

    def finish(self) -> None:
        self.end()
        self.submit()
