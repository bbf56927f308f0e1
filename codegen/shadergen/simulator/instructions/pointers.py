"""Variables, access chains, loads and stores. Every index is held to its array.

A pointer is a memory with an offset, or a row of addresses. A list holds descriptors.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from shadergen.simulator.checks.marks import UNSET
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions.scope import Effect, Scope, at_line
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.memory import (
    ADDRESS_BITS,
    ByteMemory,
    Marked,
    Offset,
    Pointee,
    PrivateMemory,
    addressed,
)
from shadergen.simulator.types import Array, signed
from shadergen.spirv.code import Instruction
from shadergen.spirv.codes import Decoration


class _Subscript(NamedTuple):
    """An index that is checked as the shader runs."""

    id: int
    length: int  # 0: as many as its buffer has
    stride: int
    name: str  # of its array
    signed: bool
    at: str

    def checked(self, machine: Machine, length: int) -> Offset:
        index = machine.values[self.id]  # a negative one is large, since it is held unsigned
        if machine.marks:
            machine.require_set(self.id, f"that becomes an index{self.at}")
        if index.size == 1 and (number := index.item()) < length:
            return number
        if int(index.max()) >= length:
            outside = index >= np.uint64(length)
            if machine.any_active(outside):
                lane = machine.first(outside)[1]
                number = (signed(index) if self.signed else index)[0, lane % index.size]
                deed = f"goes out of bounds with {self.name}[{number}]{self.at}"
                raise machine.fault(deed, lane, f": there is room for {length:,}")
            index = np.where(outside, 0, index)
        return index.astype(np.int64)


def _variable(scope: Scope, each: Instruction) -> Action:
    result, kind = each.result, scope.declared.pointee(each.result).type
    unset = np.full((kind.count, 1), UNSET) if each.type else None

    def run(machine: Machine) -> None:
        start = machine.get(each.ids[0]) if each.ids else (kind.zeros, unset)
        machine.values[result] = PrivateMemory(*start), 0

    return run


def _chain(scope: Scope, each: Instruction) -> Action:
    declared, result, (base, *indices) = scope.declared, each.result, each.ids
    pointee = declared.pointee(base)
    kind, name, fixed, subscripts = pointee.type, pointee.name, 0, []
    of_descriptors = Decoration.BINDING in declared.decorations[base]
    for index in indices:
        number = declared.number(index) if index in declared.constants else None
        picks_descriptor = of_descriptors and kind is pointee.type
        if number is not None and (kind.members or (number < kind.length and not picks_descriptor)):
            name = ".".join(filter(None, (name, kind.names[number]))) if kind.members else name
            kind, row, offset = kind.part(number)
            fixed += row if pointee.private else offset
        else:
            element, rows, stride = kind.part(1)
            stride, is_signed = rows if pointee.private else stride, declared.type_of[index].signed
            subscripts.append(
                _Subscript(index, kind.length, stride, name, is_signed, at_line(each))
            )
            kind = element
    declared.pointees[result] = pointee._replace(type=kind, name=name)

    def run(machine: Machine) -> None:
        pointer, rest = machine.values[base], subscripts
        if type(pointer) is list:
            pointer, rest = _descriptor(machine, pointer, subscripts[0]), subscripts[1:]
        if type(pointer) is not tuple:
            machine.require_set(base, f"that becomes an address{at_line(each)}")
            machine.values[result] = _address(machine, pointer, fixed, rest)
            return
        memory, offset = pointer
        offset, open_ended = offset + fixed, None
        for subscript in rest:
            if subscript.length:
                offset = offset + subscript.checked(machine, subscript.length) * subscript.stride
            else:
                open_ended = subscript
        if open_ended:
            last = offset if type(offset) is int else int(offset.max())
            room = max((memory.size - last - kind.size) // open_ended.stride + 1, 0)
            offset = offset + open_ended.checked(machine, room) * open_ended.stride
        machine.values[result] = memory, offset

    def run_fixed(machine: Machine) -> None:
        memory, offset = machine.values[base]
        machine.values[result] = memory, offset + fixed

    return run if subscripts or not pointee.private else run_fixed


def _descriptor(machine: Machine, given: list[Any], subscript: _Subscript) -> Any:
    index = subscript.checked(machine, len(given))
    chosen = [index] if type(index) is int else np.unique(machine.of_active(index))
    is_buffer = type(given[0]) is tuple and isinstance(given[0][0], ByteMemory)
    if len(chosen) == 1:
        return given[chosen[0]] if is_buffer else [given[chosen[0]]]
    if not is_buffer:
        raise NotSimulated("an index into an array of images that differs between invocations")
    return np.array([memory.address for memory, _ in given], np.uint64)[index]


def _address(machine: Machine, start: Any, fixed: int, subscripts: list[_Subscript]) -> Any:
    if type(start) is list:
        return start
    offset = fixed
    for each in subscripts:
        offset = offset + each.checked(machine, each.length or 1 << ADDRESS_BITS) * each.stride
    return start + np.asarray(offset).astype(np.uint64)


def within(machine: Machine, memory: ByteMemory, offset: Array, pointee: Pointee) -> Array:
    """For offsets that no access chain has checked."""
    outside = (offset < 0) | (offset > memory.size - pointee.type.size)
    if machine.any_active(outside):
        row, lane = machine.first(outside)
        byte = offset[row, lane % offset.shape[1]]
        deed = f"goes out of bounds at byte {byte:,} of '{pointee.name}'{pointee.at}"
        raise machine.fault(deed, lane, f": it has {memory.size:,}")
    return np.where(outside, 0, offset)


def targets(machine: Machine, pointer: Any, pointee: Pointee) -> Iterator[tuple[Any, Offset]]:
    """Each memory that it points into, while only the lanes that point there are active."""
    if type(pointer) is tuple:
        yield pointer
        return
    numbers = pointer >> np.uint64(ADDRESS_BITS)
    offset = (pointer & np.uint64((1 << ADDRESS_BITS) - 1)).astype(np.int64)
    for number in np.unique(machine.of_active(numbers)).tolist():
        with machine.only(machine.mask & (numbers[0] == number)):
            if (memory := addressed.get(number)) is None:
                deed = f"goes out of bounds{pointee.at} with an address that is no buffer's"
                raise machine.fault(deed, machine.lanes[0])
            machine.watch(memory)
            yield memory, within(machine, memory, offset, pointee)


def load(machine: Machine, pointer: Any, pointee: Pointee) -> Marked:
    if type(pointer) is tuple:
        found: Marked = pointer[0].load(machine, pointer[1], pointee)
        return found
    values, marks = pointee.type.zeros, np.zeros((pointee.type.count, 1), np.int64)
    for memory, offset in targets(machine, pointer, pointee):
        part, its_marks = memory.load(machine, offset, pointee)
        values = np.where(machine.mask, part, values)
        marks = marks if its_marks is None else np.where(machine.mask, its_marks, marks)
    return values, marks


def store(machine: Machine, pointer: Any, given: Marked, pointee: Pointee) -> None:
    for memory, offset in targets(machine, pointer, pointee):
        memory.store(machine, offset, given, pointee)


def _load(scope: Scope, each: Instruction) -> Action:
    result, pointer, pointee = each.result, each.ids[0], scope.pointee(each.ids[0], each)

    def run(machine: Machine) -> None:
        machine.loaded(result, *load(machine, machine.values[pointer], pointee), pointee)

    def run_variable(machine: Machine) -> None:
        variable = machine.values[pointer][0]
        variable.owned = False
        if variable.marks is None:
            machine.values[result] = variable.values
        else:
            machine.loaded(result, variable.values, variable.marks, pointee)

    def run_descriptor(machine: Machine) -> None:
        machine.values[result] = machine.values[pointer][0]

    if pointee.type.kind in ("Image", "Sampler", "SampledImage"):
        scope.declared.names[result] = pointee.name
        return run_descriptor
    return run_variable if pointee.root == pointer else run


def _store(scope: Scope, each: Instruction) -> Action:
    pointer, value, pointee = *each.ids[:2], scope.pointee(each.ids[0], each)

    def run(machine: Machine) -> None:
        store(machine, machine.values[pointer], machine.get(value), pointee)

    def run_variable(machine: Machine) -> None:
        variable = machine.values[pointer][0]
        if pointer in machine.needed:
            variable.store(machine, 0, machine.get(value), pointee)
        else:
            variable.values, variable.marks = machine.values[value], machine.marks.get(value)
            variable.owned = False

    return run_variable if pointee.root == pointer else run


def _copy_memory(scope: Scope, each: Instruction) -> Action:
    (target, source), (to, of) = each.ids[:2], (scope.pointee(n, each) for n in each.ids[:2])
    return lambda m: store(m, m.values[target], load(m, m.values[source], of), to)


def _array_length(scope: Scope, each: Instruction) -> Action:
    pointee = scope.pointee(each.ids[0], each)
    array, _, start = pointee.type.part(each.operands[1])

    def run(machine: Machine) -> None:
        lengths = scope.declared.types[each.type].zeros
        for memory, _ in targets(machine, machine.values[each.ids[0]], pointee):
            length = np.full_like(lengths, max(memory.size - start, 0) // array.stride)
            lengths = (
                length if machine.active is None else np.where(machine.active, length, lengths)
            )
        machine.values[each.result] = lengths

    return run


EFFECTS: dict[str, Effect] = {
    "OpVariable": _variable,
    "OpAccessChain": _chain,
    "OpInBoundsAccessChain": _chain,
    "OpLoad": _load,
    "OpStore": _store,
    "OpCopyMemory": _copy_memory,
    "OpArrayLength": _array_length,
}
