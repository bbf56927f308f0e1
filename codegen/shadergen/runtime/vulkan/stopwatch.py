"""The time that a device spends on the parts of a submission."""

from __future__ import annotations

import itertools
from contextlib import ExitStack

from shadergen.diagnostics import DeviceError
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import Handle, check, ffi, vk
from shadergen.runtime.vulkan.commands import Queue
from shadergen.runtime.vulkan.instance import PhysicalDevice

_AFTER_ALL = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
_WHOLE_RESULTS = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT


class Stopwatch:
    """On a device without timestamps it adds no commands."""

    def __init__(
        self, queue: Queue, physical: PhysicalDevice, laps: int, cleanup: ExitStack
    ) -> None:
        self._device, self._name, self._count, self._next = queue.device, physical.name, laps + 1, 0
        ask = vk.vkGetPhysicalDeviceQueueFamilyProperties
        families = api.fetch_all("VkQueueFamilyProperties", ask, physical.handle)
        self.valid_bits: int = families[queue.family].timestampValidBits
        self._tick_seconds: float = physical.properties.limits.timestampPeriod * 1e-9
        kind = vk.VK_QUERY_TYPE_TIMESTAMP
        self._pool = api.own(
            cleanup, "QueryPool", self._device, queryType=kind, queryCount=laps + 1
        )

    def start(self, to: Handle) -> None:
        self._next = 0
        if self.valid_bits:
            vk.vkCmdResetQueryPool(to, self._pool, 0, self._count)
        self.lap(to)

    def lap(self, to: Handle) -> None:
        if self.valid_bits:
            vk.vkCmdWriteTimestamp(to, _AFTER_ALL, self._pool, self._next)
        self._next += 1

    def laps(self) -> list[float]:
        """In seconds, once the submission has ended."""
        if not self.valid_bits:
            raise DeviceError(f"{self._name} has no timestamps")
        count, fetch = self._count, vk.vkGetQueryPoolResults
        stamps = ffi.new("uint64_t[]", count)
        check(
            fetch(self._device, self._pool, 0, count, 8 * count, stamps, 8, _WHOLE_RESULTS),
            "timing",
        )
        ticks = (
            (end - start) % (1 << self.valid_bits) for start, end in itertools.pairwise(stamps)
        )
        return [max(each, 1) * self._tick_seconds for each in ticks]
