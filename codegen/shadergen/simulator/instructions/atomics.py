"""Atomics. The lanes that reach one place take their turns in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.simulator.checks.races import ATOMIC_READS, ATOMICS
from shadergen.simulator.instructions.pointers import targets
from shadergen.simulator.instructions.scope import Effect, Scope
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.memory import ByteMemory
from shadergen.simulator.types import Array, signed
from shadergen.spirv.code import Instruction

# From the memory's numbers, the place of each lane, and the lanes' operands: what each lane saw.
Update = Callable[..., Array]
_RELEASES = 0x4 | 0x8 | 0x10  # of the memory semantics


def _accumulating(function: np.ufunc, view: Callable[[Array], Array] = np.asarray) -> Update:
    def update(content: Array, places: Array, operands: Array) -> Array:
        seen = np.empty(len(places), content.dtype)
        content, operands, out = view(content), view(operands), view(seen)
        order = np.argsort(places, kind="stable")
        _, starts, counts = np.unique(places[order], return_index=True, return_counts=True)
        if len(starts) < counts.max():  # few places: each in one go
            for lanes in np.split(order, starts[1:]):
                place = places[lanes[0]]
                chain = np.concatenate([content[place : place + 1], operands[lanes]])
                chain = function.accumulate(chain, dtype=content.dtype)
                out[lanes], content[place] = chain[:-1], chain[-1]
        else:
            for turn in range(counts.max()):
                lanes = order[starts[counts > turn] + turn]
                out[lanes] = content[places[lanes]]
                content[places[lanes]] = function(out[lanes], operands[lanes])
        return seen

    return update


def _exchange(content: Array, places: Array, operands: Array) -> Array:
    order = np.argsort(places, kind="stable")
    seen = content[places]
    follows = places[order[1:]] == places[order[:-1]]
    seen[order[1:][follows]] = operands[order[:-1][follows]]
    content.put(places, operands)
    return np.asarray(seen)


def _compare_exchange(content: Array, places: Array, operands: Array, expected: Array) -> Array:
    """In each round, the lanes that would fail go first."""
    seen, lanes = content[places], np.arange(len(places))
    while len(lanes := lanes[seen[lanes] == expected[lanes]]):
        if not len(lanes := lanes[operands[lanes] != expected[lanes]]):
            break
        first = np.unique(places[lanes], return_index=True)[1]
        content[places[lanes[first]]] = operands[lanes[first]]
        lanes = np.delete(lanes, first)
        seen[lanes] = content[places[lanes]]
    return np.asarray(seen)


def _step(by: int) -> Update:
    add = _accumulating(np.add)
    return lambda content, places: add(
        content, places, np.full(len(places), by).astype(content.dtype)
    )


def _atomic(update: Update) -> Effect:
    def make(scope: Scope, each: Instruction) -> Action:
        pointer, _, semantics, *operands = each.ids
        operands = operands[1:] if update is _compare_exchange else operands
        pointee = scope.pointee(pointer, each)
        releases = scope.declared.number(semantics) & _RELEASES
        dtype, width = pointee.type.dtype, pointee.type.size

        def apply(machine: Machine, memory: ByteMemory, offset: Any) -> tuple[Array, Array]:
            places = machine.for_each_active(memory.elements(offset, np.zeros((1, 1), int), width))
            kind = ATOMIC_READS if each.name == "OpAtomicLoad" else ATOMICS
            machine.watch(memory).check(machine.access(kind, places, width, pointee))
            given = (machine.for_each_active(machine.values[n])[0] for n in operands)
            seen = update(memory.data.view(dtype), places[0], *given)
            old = memory.marks_of(places, width)
            new = np.zeros_like(old) if update is _exchange else old
            for marks in (machine.marks[n] for n in operands if n in machine.marks):
                new = np.maximum(new, machine.for_each_active(marks))
            memory.set_marks(places, width, None)
            if new.any():
                memory.set_marks(places[new != 0], width, new[new != 0])
            return seen, old

        def run(machine: Machine) -> None:
            if releases:
                machine.order.fence(machine.lanes)
            values = np.zeros((1, machine.width), dtype)
            marks = np.zeros((1, machine.width), np.int64)
            for memory, offset in targets(machine, machine.values[pointer], pointee):
                values[:, machine.lanes], marks[:, machine.lanes] = apply(machine, memory, offset)
            machine.order.atomic(machine.lanes)
            if each.result:
                machine.loaded(each.result, values, marks, pointee)

        return run

    return make


_UPDATES: dict[str, Update] = {
    "Load": lambda content, places: content[places],
    "Store": _exchange,
    "Exchange": _exchange,
    "CompareExchange": _compare_exchange,
    "IIncrement": _step(1),
    "IDecrement": _step(-1),
    "IAdd": _accumulating(np.add),
    "ISub": _accumulating(np.subtract),
    "UMin": _accumulating(np.minimum),
    "UMax": _accumulating(np.maximum),
    "SMin": _accumulating(np.minimum, signed),
    "SMax": _accumulating(np.maximum, signed),
    "And": _accumulating(np.bitwise_and),
    "Or": _accumulating(np.bitwise_or),
    "Xor": _accumulating(np.bitwise_xor),
    "FAddEXT": _accumulating(np.add),
    "FMinEXT": _accumulating(np.fmin),
    "FMaxEXT": _accumulating(np.fmax),
}
EFFECTS = {f"OpAtomic{name}": _atomic(update) for name, update in _UPDATES.items()}
