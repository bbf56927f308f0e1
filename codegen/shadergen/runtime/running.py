"""Runs a prepared call: as it is, in the checking mode, or in the simulator."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.runtime.arrays import Array
from shadergen.runtime.calls import OpCall
from shadergen.runtime.checking import Checker
from shadergen.runtime.tensors import Resource
from shadergen.runtime.verifying import simulate
from shadergen.runtime.work import Work


def run_call(
    call: OpCall,
    inputs: Sequence[Resource],
    outputs: Sequence[Resource] | None = None,
    excused: Sequence[Array] = (),
) -> Sequence[Resource]:
    """Gives the outputs. `excused` is for `simulate`."""
    device = call.device
    if device.simulates:
        return simulate(call, inputs, outputs, excused)
    if not device.check:
        placed = call.tensors.place(inputs, outputs)
        device.backend.run(call.work(placed), call.op.name)
        return placed.outputs
    if outputs is None:
        before: list[Work] = []
        outputs = [call.tensors.new(at, before) for at in call.tensors.outputs]
        device.backend.run(before, call.op.name)
    Checker(call).run(inputs, outputs)
    return outputs
