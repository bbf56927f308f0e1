"""A command buffer that is submitted many times, with descriptors and timestamps of its own."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from shadergen.runtime.backend import Replay
from shadergen.runtime.vulkan.commands import CommandBuffer
from shadergen.runtime.vulkan.programs import Descriptors, Program
from shadergen.runtime.vulkan.stopwatch import Stopwatch
from shadergen.runtime.work import Dispatch, Work

if TYPE_CHECKING:
    from shadergen.runtime.vulkan.backend import VulkanBackend


class VulkanReplay(Replay):
    def __init__(self, backend: VulkanBackend) -> None:
        self._backend, self._cleanup = backend, ExitStack()
        weakref.finalize(self, backend.memory.adopt(self._cleanup.close))
        self._commands = CommandBuffer(backend.queue, self._cleanup)
        self._descriptors: dict[tuple[Program, int], Descriptors] = {}
        self._stopwatch: Stopwatch | None = None
        self._works: Sequence[Work] = ()  # which keep their buffers

    def encode(self, works: Sequence[Work]) -> None:
        """Each time with as many dispatches."""
        backend, count = self._backend, sum(isinstance(each, Dispatch) for each in works)
        watch = self._stopwatch or Stopwatch(backend.queue, backend.physical, count, self._cleanup)
        self._stopwatch, self._works, to = watch, works, self._commands.begin(once=False)
        watch.start(to)
        backend.encoder.encode(to, works, self._own, lambda: watch.lap(to))
        self._commands.end()

    def _own(self, program: Program, number: int) -> Descriptors:
        if (program, number) not in self._descriptors:
            self._descriptors[program, number] = Descriptors(program, self._cleanup)
        return self._descriptors[program, number]

    def submit(self) -> None:
        self._backend.submit(self._commands, "the recording")

    def times(self) -> list[float]:
        assert self._stopwatch
        return self._stopwatch.laps()
