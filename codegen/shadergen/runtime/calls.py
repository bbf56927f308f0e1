"""An op made ready for one choice of shaders, shapes and attrs. The caller holds the lock."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op
from shadergen.ops.fit import block_members
from shadergen.ops.plan import plan
from shadergen.registry.internals import interface_of
from shadergen.registry.pack import pack
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.api import Handle, vk
from shadergen.runtime.arrays import DeviceArray
from shadergen.runtime.checking import CheckedStep, Checker
from shadergen.runtime.device import Device
from shadergen.runtime.guards import GuardedTensor
from shadergen.runtime.launch import Launch, block_sizes
from shadergen.runtime.memory import Buffer, padded


def shaped_constants(shader: ShaderInfo, flat: Mapping[str, tuple[Any, ...]]) -> dict[str, Any]:
    """An op lists a constant's numbers in a row; a block wants vectors, matrices and arrays."""
    lengths = {m.name: (*m.array, *m.shape) for m in block_members(interface_of(shader))}
    shaped = {}
    for name, values in flat.items():
        if name in lengths:
            shaped[name] = np.array(values, object).reshape(lengths[name]).tolist()
        else:  # a specialization constant, which is always one number
            shaped[name] = values[0]
    return shaped


class OpCall:
    def __init__(
        self,
        device: Device,
        op: Op,
        shaders: Sequence[ShaderInfo],
        typing: Mapping[str, str],
        shapes: Mapping[str, tuple[int, ...]],
        attrs: Mapping[str, Any],
    ) -> None:
        self._device, self._name = device, op.name
        op = op.for_shaders(shader.name for shader in shaders)
        planned = plan(op, shapes, attrs, [shader.params for shader in shaders])
        every = {**shapes, **planned.outputs, **planned.temporaries}
        dtypes = [np.dtype(DTYPES[typing.get(t.dtype, t.dtype)].numpy) for t in op.tensors]
        sizes = [
            math.prod(every[t.name]) * d.itemsize for t, d in zip(op.tensors, dtypes, strict=True)
        ]
        for tensor, size in zip(op.tensors, sizes, strict=True):
            device.check_size(size, f"{op.name}: {tensor.name}")

        # A call's buffers are those of op.tensors, in order, and then the uniform blocks.
        first = len(op.inputs)
        self._sizes = sizes[first:]
        self._outputs = [(at, every[t.name], dtypes[at]) for at, t in enumerate(op.outputs, first)]
        self._uniforms: list[Buffer] = []
        self._steps: list[tuple[Launch, list[tuple[Any, int]]]] = []
        first_access: dict[int, str] = {}
        steps = []
        for index, (shader, step) in enumerate(zip(shaders, planned.steps, strict=True)):
            constants = shaped_constants(shader, step.constants)
            least = block_sizes(device, shader, constants, step.local_size)
            feeds, reads, writes = {}, set(), set()
            for binding, tensor in op.bind(op.steps[index], interface_of(shader)).items():
                at = feeds[binding.set, binding.binding] = op.tensors.index(tensor)
                needed = least[binding.set, binding.binding]
                if sizes[at] < needed and all(step.global_size):
                    raise ValueError(
                        f"{op.name}: {tensor.name} has {sizes[at]:,} bytes, "
                        f"but its block in {shader.name} has {needed:,}"
                    )
                first_access.setdefault(at, binding.access)
                if binding.access != "read":
                    writes.add(at)
                if binding.access != "write":
                    reads.add(at)
            launch = Launch(device, shader, constants, step.global_size, step.local_size, index)
            for block in (b for b in shader.bindings if b.type == "uniform_buffer"):
                values = {member.name: constants[member.name] for member in block.members}
                data = pack(block.members, values, block.name)
                feeds[block.set, block.binding] = len(op.tensors) + len(self._uniforms)
                self._uniforms.append(device.memory.upload(data, host=True))
            infos = launch.descriptors.infos
            for binding in shader.bindings:
                if (count := len(infos[binding.set, binding.binding])) != 1:
                    raise ValueError(
                        f"{op.name}: '{binding.name}' in {shader.name} is an array of {count} "
                        "descriptors with these constants, and an op binds only one"
                    )
            self._steps.append((launch, [(infos[place][0], at) for place, at in feeds.items()]))
            steps.append(CheckedStep(shader, launch, feeds, reads, writes))
        # A shader that can read its result may add to it, as a histogram does.
        self._zeroed = [at for at, how in first_access.items() if at >= first and how != "write"]
        # One that can write to an input gets a copy, since the caller's array must not change.
        self._copied = {at for step in steps for at in step.writes if at < first}
        # No shader has to write the padding, where a pooled buffer holds an earlier array's data.
        self._padded = [
            at
            for at, size in enumerate(self._sizes, first)
            if size != padded(size) and at not in self._zeroed
        ]
        self._checker = None
        if device.check:
            names = [tensor.name for tensor in op.tensors]
            tensors = [
                GuardedTensor(n, every[n], dtype) for n, dtype in zip(names, dtypes, strict=True)
            ]
            self._checker = Checker(device, op, tensors, steps, self._uniforms, self._zeroed)

    def run(self, inputs: list[Buffer], repeats: int = 1, wipe: bool = False) -> list[DeviceArray]:
        """`wipe` zeroes every result first, so that none can be left over from an earlier call.

        `repeats` is for timing, and goes unchecked.
        """
        device = self._device
        buffers: list[Buffer] | dict[int, Buffer]
        if self._checker and repeats == 1:
            buffers = self._checker.run(inputs)
        else:
            buffers = self._bind(inputs)
            zeroed = range(len(inputs), len(inputs) + len(self._sizes)) if wipe else self._zeroed
            self._record(device.commands.begin(), buffers, zeroed, repeats)
            device.commands.finish()
            device.loop_guard.check(self._name)
        return [
            DeviceArray(device, buffers[at], shape, dtype) for at, shape, dtype in self._outputs
        ]

    def time(self, inputs: list[Buffer]) -> float:
        """The device's seconds for one run of all steps, which is never checked.

        Some drivers compile a pipeline in its first run, so do not count that one.
        """
        device = self._device
        buffers = self._bind(inputs)
        seconds = device.stopwatch.measure(lambda to: self._record(to, buffers, self._zeroed, 1))
        device.loop_guard.check(self._name)
        return seconds

    def _bind(self, inputs: list[Buffer]) -> list[Buffer]:
        memory = self._device.memory
        buffers = [*inputs, *map(memory.buffer, self._sizes), *self._uniforms]
        for at in self._copied:
            buffers[at] = memory.copy(buffers[at])
        for launch, feeds in self._steps:
            for info, at in feeds:
                buffer = buffers[at]
                info.buffer, info.range = buffer.handle, buffer.size
            launch.descriptors.update()
        return buffers

    def _record(
        self, recording: Handle, buffers: list[Buffer], zeroed: Sequence[int], repeats: int
    ) -> None:
        device = self._device
        commands = device.commands
        busy = False
        for at in self._padded:
            busy |= device.memory.clear_padding(buffers[at], recording)
        for _ in range(repeats):
            for at in zeroed:
                if busy:
                    commands.barrier()
                vk.vkCmdFillBuffer(recording, buffers[at].handle, 0, buffers[at].size, 0)
                busy = True
            for launch, _feeds in self._steps:
                if busy:
                    commands.barrier()
                launch.record(recording)
                busy = True
        device.loop_guard.reset()
