"""The time that a device spends on one submission. The caller holds the device's lock."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack

from shadergen.runtime import api
from shadergen.runtime.api import Handle, check, ffi, vk
from shadergen.runtime.commands import CommandBuffer
from shadergen.runtime.instance import PhysicalDevice

_AFTER_ALL = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
_WHOLE_RESULTS = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT


class Stopwatch:
    def __init__(
        self, device: Handle, physical: PhysicalDevice, commands: CommandBuffer, cleanup: ExitStack
    ) -> None:
        self._device, self._commands = device, commands
        ask = vk.vkGetPhysicalDeviceQueueFamilyProperties
        families = api.fetch_all("VkQueueFamilyProperties", ask, physical.handle)
        self.valid_bits: int = families[commands.family].timestampValidBits
        self._tick_seconds: float = physical.properties.limits.timestampPeriod * 1e-9
        kind = vk.VK_QUERY_TYPE_TIMESTAMP
        self._pool = api.own(cleanup, "QueryPool", device, queryType=kind, queryCount=2)

    def measure(self, record: Callable[[Handle], object]) -> float:
        """Seconds for the commands that `record` adds: by timestamps, or else by the wall clock."""
        recording = self._commands.begin()
        if not self.valid_bits:
            record(recording)
            start = time.perf_counter()
            self._commands.finish()
            return time.perf_counter() - start

        vk.vkCmdResetQueryPool(recording, self._pool, 0, 2)
        vk.vkCmdWriteTimestamp(recording, _AFTER_ALL, self._pool, 0)
        record(recording)
        vk.vkCmdWriteTimestamp(recording, _AFTER_ALL, self._pool, 1)
        self._commands.finish()
        stamps = ffi.new("uint64_t[2]")
        fetch = vk.vkGetQueryPoolResults
        check(fetch(self._device, self._pool, 0, 2, 16, stamps, 8, _WHOLE_RESULTS), "timing")
        ticks: int = (stamps[1] - stamps[0]) % (1 << self.valid_bits)
        return max(ticks, 1) * self._tick_seconds
