"""A call in the simulator. It must leave its inputs alone, and give only values that are set."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from shadergen.diagnostics import KernelFault
from shadergen.runtime.arrays import Array, raw
from shadergen.runtime.calls import OpCall
from shadergen.runtime.device import Device
from shadergen.runtime.guards import GuardedTensor, first_difference
from shadergen.runtime.tensors import Resource
from shadergen.runtime.work import Work
from shadergen.simulator.checks.marks import UNSET

if TYPE_CHECKING:
    from shadergen.runtime.simulated import Simulator


def simulate(
    call: OpCall,
    inputs: Sequence[Resource],
    outputs: Sequence[Resource] | None,
    excused: Sequence[Array],
) -> list[Resource]:
    """`excused` may have, for each output and updated tensor, the elements that have no value."""
    tensors, backend, name = call.tensors, call.device.backend, call.op.name
    placed = tensors.place(inputs, None)

    def writers(at: int) -> str:
        steps = [step for step in call.steps if at in step.writes] or call.steps[-1:]
        return " and ".join(dict.fromkeys(step.shader.name for step in steps))

    try:
        backend.run(call.work(placed), name)
        for at in tensors.protected:
            old, new = (
                raw(tensors.wrap(at, r).numpy()) for r in (inputs[at], placed.resources[at])
            )
            if (byte := first_difference(old, new)) is not None:
                element = GuardedTensor(*tensors.slots[at][:3]).element(byte)
                raise KernelFault(f"{writers(at)} changed its input {element}")
        for at, mask in itertools.zip_longest([*tensors.outputs, *tensors.updated], excused):
            tensor = GuardedTensor(*tensors.slots[at][:3])
            require_sound(call.device, tensor, placed.resources[at], writers(at), mask)
    except KernelFault as fault:
        raise KernelFault(f"{name}: {fault}") from None
    works: list[Work] = []
    for at, source, target in zip(tensors.outputs, placed.outputs, outputs or (), strict=False):
        tensors.copy(at, source, target, works)
    backend.run(works, name)
    return list(outputs or placed.outputs)


def require_sound(
    device: Device,
    tensor: GuardedTensor,
    resource: Resource,
    writers: str = "",
    excused: Array | None = None,
) -> None:
    simulator = cast("Simulator", device.backend)
    marks = simulator.take_marks(resource, tensor.size, tensor.dtype.itemsize)
    if excused is not None:
        marks = np.where(excused.ravel() & (marks != UNSET), 0, marks)
    if not len(found := np.flatnonzero(marks)):
        return
    element, mark = tensor.element(int(found[0]) * tensor.dtype.itemsize), int(marks[found[0]])
    if mark != UNSET:
        raise simulator.origins.fault(mark, f"{element} depends on that")
    count = f"{np.count_nonzero(marks == UNSET):,} of {len(marks):,} elements"
    raise KernelFault(f"{writers} never wrote {element} (unwritten: {count})")
