"""The checking mode of a dispatch without an op: the shader gets copies with guard zones."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import KernelFault
from shadergen.registry.interface import Binding
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.arrays import Array, DeviceArray
from shadergen.runtime.device import Device
from shadergen.runtime.guards import HIGH, GuardedTensor, content_of, measured_places
from shadergen.runtime.work import Copy, Span


class _GuardedCopy(NamedTuple):
    tensor: GuardedTensor
    content: Array
    buffer: Span


class GuardedCopies:
    def __init__(self, device: Device, shader: ShaderInfo) -> None:
        self._backend, self._shader = device.backend, shader
        self._measured = measured_places(shader)
        self._copies: dict[Span, _GuardedCopy] = {}  # an array that is bound twice stays one buffer

    def span(self, binding: Binding, array: DeviceArray) -> Span:
        backend, original, place = self._backend, array.buffer, (binding.set, binding.binding)
        if original not in self._copies:
            name = binding.names[-1] if binding.names else f"binding {place}"
            tensor = GuardedTensor(name, array.shape, array.dtype)
            content = tensor.poisoned(HIGH, len(self._copies), backend.limits.maxStorageBufferRange)
            content[: original.size] = content_of(backend, original)
            self._copies[original] = _GuardedCopy(tensor, content, backend.upload(content))
        tensor, _, buffer = self._copies[original]
        return buffer.part(0, tensor.guard_start) if place in self._measured else buffer

    def write_back(self) -> None:
        """Raises KernelFault, and then changes no array."""
        works = []
        for original, (tensor, content, buffer) in self._copies.items():
            after = content_of(self._backend, buffer)
            if problem := tensor.overrun(content, after):
                raise KernelFault(f"{self._shader.name} {problem}")
            if (after != content).any():  # else it could undo what was written through a view
                works.append(Copy(buffer, original, original.size))
        self._backend.run(works, "a copy")
