"""A Vulkan device, with all that is made on it."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.runtime.backend import Backend, Replay
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, ffi, vk
from shadergen.runtime.vulkan.commands import CommandBuffer, Queue
from shadergen.runtime.vulkan.encoding import Encoder
from shadergen.runtime.vulkan.features import open_device
from shadergen.runtime.vulkan.images import VulkanImage
from shadergen.runtime.vulkan.instance import choose, open_devices
from shadergen.runtime.vulkan.loop_guard import LoopGuard
from shadergen.runtime.vulkan.memory import Memory
from shadergen.runtime.vulkan.pipelines import Pipelines
from shadergen.runtime.vulkan.printing import Printer
from shadergen.runtime.vulkan.replay import VulkanReplay
from shadergen.runtime.vulkan.stopwatch import Stopwatch
from shadergen.runtime.work import Launch, Span, Work, Zero

# Closed devices that still run a kernel. Each later close frees those that have finished.
_closing: deque[tuple[Queue, ExitStack]] = deque()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_closing.clear)


class VulkanBackend(Backend):
    def __init__(
        self,
        wanted: str | int | None,
        messages: list[str] | None,
        prints: bool,
        staging: bool,
        without: Collection[str],
        cache_dir: Path,
        extra: Collection[str] = (),
    ) -> None:
        """Given `messages`, it validates and reports there. `extra` is for `open_device`."""
        self.printer = Printer()
        with ExitStack() as cleanup:
            offered = open_devices(cleanup, messages, self.printer if prints else None)
            physical = self.physical = choose(offered, wanted)
            self.limits = physical.properties.limits
            self.handle, family, self.profile, self.subgroup_sizes = open_device(
                physical, without, extra
            )
            cleanup.callback(vk.vkDestroyDevice, self.handle, NULL)
            self.queue = Queue(self.handle, family, cleanup)
            self.commands = CommandBuffer(self.queue, cleanup)
            self._has_addresses = "bufferDeviceAddress" in self.profile.features
            self.memory = Memory(physical, self.commands, staging, self._has_addresses)
            cleanup.callback(self.memory.close)
            self.loop_guard = LoopGuard(physical, self.memory)
            self.pipelines = Pipelines(self.handle, physical, cache_dir, self.loop_guard)
            cleanup.callback(self.pipelines.close)
            self._cleanup = cleanup.pop_all()
        most = tuple(self.limits.maxComputeWorkGroupCount)
        self.encoder = Encoder(self.handle, self.pipelines, most, self._cleanup)
        self._alignment = max(self.limits.minStorageBufferOffsetAlignment, 16)

    @property
    def pipelines_created(self) -> int:  # type: ignore[override]
        return len(self.pipelines)

    @property
    def bytes_allocated(self) -> int:  # type: ignore[override]
        return self.memory.allocated

    @cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self.queue, self.physical, 1, self._cleanup)

    def buffer(self, size: int, before: list[Work]) -> Span:
        span = self.memory.buffer(size)
        if size != span.size and not self.memory.clear_padding(span):
            before.append(Zero(span.part(span.size - 16, 16)))
        return span

    def upload(self, data: Any, host: bool = False) -> Span:
        return self.memory.upload(data, host)

    def download(self, source: Span, into: Any) -> None:
        self.memory.download(source, into)

    def can_bind(self, span: Span) -> bool:
        return not (span.offset % self._alignment or span.size % 16 or not span.size)

    def address(self, span: Span) -> int:
        if not self._has_addresses:
            raise DeviceError(f"{self.profile.name} lacks bufferDeviceAddress")
        names = (b"vkGetBufferDeviceAddress", b"vkGetBufferDeviceAddressKHR")
        found = next(filter(None, (vk.vkGetDeviceProcAddr(self.handle, name) for name in names)))
        info = api.new("BufferDeviceAddressInfo", buffer=span.storage.handle)
        return int(ffi.cast("PFN_vkGetBufferDeviceAddress", found)(self.handle, info)) + span.offset

    def image(self, extent: Sequence[int], format: str) -> VulkanImage:
        return VulkanImage(self.physical, self.memory, self.commands, extent, format)

    def prepare(self, launch: Launch) -> None:
        self.printer.expect(launch.code.shader)
        self.encoder.pipelines_for(launch)

    def run(self, works: Sequence[Work], label: str) -> None:
        self.encoder.encode(self.commands.begin(), works)
        self.commands.end()
        self.submit(self.commands, label)

    def submit(self, commands: CommandBuffer, label: str) -> None:
        self.loop_guard.reset()
        commands.submit()
        self.loop_guard.check(label)

    def time(self, works: Sequence[Work], label: str) -> float:
        """By timestamps, or else by the wall clock."""
        watch, to = self.stopwatch, self.commands.begin()
        watch.start(to)
        self.encoder.encode(to, works)
        watch.lap(to)
        self.commands.end()
        start = time.perf_counter()
        self.submit(self.commands, label)
        return watch.laps()[0] if watch.valid_bits else time.perf_counter() - start

    def replay(self) -> Replay:
        return VulkanReplay(self)

    def all_or_nothing(self) -> AbstractContextManager[None]:
        return self.pipelines.all_or_nothing()

    def muted(self) -> AbstractContextManager[None]:
        return self.printer.muted()

    def wait(self) -> None:
        if self.queue.pending:  # an interrupted kernel still has its buffers and descriptors
            self.queue.wait()

    def close(self) -> None:
        """To wait for a kernel that Ctrl-C left running would keep the program from ending."""
        _closing.append((self.queue, self._cleanup))
        for _ in range(len(_closing)):
            try:
                queue, cleanup = _closing.popleft()
            except IndexError:  # another thread took it
                break
            if queue.running():
                _closing.append((queue, cleanup))
            else:
                cleanup.close()
