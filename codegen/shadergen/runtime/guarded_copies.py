"""The checking mode of a dispatch without an op: the shader gets copies with guard zones."""

from __future__ import annotations

from typing import Any, NamedTuple

from shadergen.diagnostics import KernelFault
from shadergen.registry.interface import Binding
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.arrays import Array, DeviceArray
from shadergen.runtime.device import Device
from shadergen.runtime.guards import HIGH, GuardedTensor, content_of, measured_places
from shadergen.runtime.memory import Buffer


class _Copy(NamedTuple):
    tensor: GuardedTensor
    content: Array
    buffer: Buffer


class GuardedCopies:
    def __init__(self, device: Device, shader: ShaderInfo) -> None:
        self._device, self._shader = device, shader
        self._measured = measured_places(shader)
        self._copies: dict[Buffer, _Copy] = {}  # an array that is bound twice stays one buffer

    def describe(self, binding: Binding, array: DeviceArray) -> dict[str, Any]:
        """The fields of a descriptor."""
        device, original, place = self._device, array.buffer, (binding.set, binding.binding)
        if original not in self._copies:
            name = binding.names[-1] if binding.names else f"binding {place}"
            tensor = GuardedTensor(name, array.shape, array.dtype)
            content = tensor.poisoned(HIGH, len(self._copies), device.limits.maxStorageBufferRange)
            content[: original.size] = content_of(device.memory, original)
            self._copies[original] = _Copy(tensor, content, device.memory.upload(content))
        buffer = self._copies[original].buffer
        size = original.size if place in self._measured else buffer.size
        return {"buffer": buffer.handle, "offset": 0, "range": size}

    def write_back(self) -> None:
        """Raises KernelFault, and then changes no array."""
        memory = self._device.memory
        for tensor, content, buffer in self._copies.values():
            if problem := tensor.overrun(content, content_of(memory, buffer)):
                raise KernelFault(f"{self._shader.name} {problem}")
        for original, copy in self._copies.items():
            memory.transfer(copy.buffer, 0, original)
