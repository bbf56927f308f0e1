"""Refuses the results of a shader whose loops the driver cut short. The caller holds the lock."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

from shadergen.diagnostics import LoopsCut
from shadergen.registry.interface import Binding
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.vulkan import loop_probe
from shadergen.runtime.vulkan.api import ffi
from shadergen.runtime.vulkan.instance import PhysicalDevice
from shadergen.runtime.vulkan.memory import Memory
from shadergen.runtime.work import Span


class LoopGuard:
    def __init__(self, physical: PhysicalDevice, memory: Memory) -> None:
        self._physical, self._memory = physical, memory
        self._words: Any = [loop_probe.PASSES, 0]  # those of the buffer, once there is one

    def binding(self, shader: ShaderInfo, others: Collection[Binding]) -> Binding | None:
        """A free binding for the probe's buffer; None if the shader gets no probe."""
        if not self._physical.name.startswith("llvmpipe"):
            return None
        used = sum(b.count for b in others if b.type == "storage_buffer")
        most = self._physical.properties.limits.maxPerStageDescriptorStorageBuffers
        if used >= most or not loop_probe.has_loops(shader.spirv):
            return None
        free = max((b.binding + 1 for b in others if b.set == 0), default=0)
        return Binding(set=0, binding=free, name="", type="storage_buffer", access="read_write")

    @cached_property
    def buffer(self) -> Span:
        buffer = self._memory.buffer(8, host=True)
        self._words = ffi.cast("uint32_t*", buffer.storage.mapped)
        self._words[0:2] = [loop_probe.PASSES, 0]
        return buffer

    def reset(self) -> None:
        self._words[1] = 0

    def check(self, label: str) -> None:
        if self._words[1]:
            raise LoopsCut(
                f"{label}: the result would be wrong, because {self._physical.name} ends an "
                "invocation's loops after 65,535 passes in all; split the work, or use a GPU"
            )
