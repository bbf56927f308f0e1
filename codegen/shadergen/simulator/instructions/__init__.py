"""The meaning of each instruction that the simulator knows."""

from __future__ import annotations

from functools import reduce

import numpy as np

from shadergen.simulator.checks.marks import fit
from shadergen.simulator.declarations import Declarations
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions import (
    arithmetic,
    atomics,
    composites,
    control,
    conversions,
    glsl,
    images,
    matrices,
    pointers,
    subgroups,
    tensors,
)
from shadergen.simulator.instructions.scope import Computation, Effect, Maker, Scope, at_line
from shadergen.simulator.machine import Action, Machine, Operation
from shadergen.simulator.types import Array
from shadergen.spirv.code import Instruction

_PLAIN = {**arithmetic.PLAIN, **glsl.PLAIN}
_TYPED: dict[str, Maker] = {
    name: maker
    for module in (arithmetic, composites, conversions, glsl, tensors)
    for name, maker in module.TYPED.items()
}
_EFFECTS: dict[str, Effect] = {
    name: effect
    for module in (atomics, control, glsl, images, matrices, pointers, subgroups, tensors)
    for name, effect in module.EFFECTS.items()
}
_ROUNDING_MODE, _SATURATED = 39, 4216  # decorations; the mode 0 is NumPy's


def operation(scope: Scope, each: Instruction) -> Operation:
    result, ids = each.result, (each.result, *each.ids)
    if each.name == "OpCopyObject" and scope.declared.type_of[result].kind == "Pointer":
        each = each._replace(name="OpAccessChain")
    if each.name in _EFFECTS:

        def forget(machine: Machine) -> None:
            machine.marks.pop(result, None)

        return Operation(_EFFECTS[each.name](scope, each), (result,), forget)
    computation = _computation(scope.declared, each)
    return Operation(_run(computation, each), ids, _carry(scope.declared, computation, each))


def fold(declared: Declarations, each: Instruction) -> Array:
    return _computation(declared, each).compute(*(declared.constants[n] for n in each.ids))


def _computation(declared: Declarations, each: Instruction) -> Computation:
    decorations = declared.decorations[each.result]
    if decorations.get(_ROUNDING_MODE) or _SATURATED in decorations:
        raise NotSimulated(f"{each.name} with a rounding of its own")
    if each.name in _PLAIN:
        return _PLAIN[each.name]
    if each.name not in _TYPED:
        raise NotSimulated(each.name)
    operands = [declared.type_of[n] for n in each.ids]
    return _TYPED[each.name](declared.types[each.type], operands, each.operands[len(operands) :])


def _run(computation: Computation, each: Instruction) -> Action:
    compute, undefined, why, _ = computation
    result, ids = each.result, each.ids
    a, b = (*ids, 0, 0)[:2]
    deed = f"computes an undefined result{at_line(each)} ({why})"

    def one(machine: Machine) -> None:
        values = machine.values
        values[result] = compute(values[a])

    def two(machine: Machine) -> None:
        values = machine.values
        values[result] = compute(values[a], values[b])

    def several(machine: Machine) -> None:
        operands = [machine.values[n] for n in ids]
        machine.values[result] = compute(*operands)
        if undefined and np.count_nonzero(where := undefined(*operands)):
            machine.mark(result, where, deed)

    return several if undefined else {1: one, 2: two}.get(len(ids), several)


def _carry(declared: Declarations, computation: Computation, each: Instruction) -> Action:
    result, ids, count = each.result, each.ids, declared.types[each.type].count

    def carry(machine: Machine) -> None:
        marks = machine.marks
        marks.pop(result, None)
        if marks.keys().isdisjoint(ids):
            return
        if computation.spread:
            values = [machine.values[n] for n in ids]
            sound = (np.zeros((len(value), 1), np.int64) for value in values)
            spread = computation.spread(values, list(map(marks.get, ids, sound)))
        else:
            spread = reduce(np.maximum, (fit(marks[n], count) for n in ids if n in marks))
        if machine.any_active(spread):
            marks[result] = fit(spread, count)

    return carry
