"""Cooperative matrices. Their elements, row by row, are dealt out among the lanes in turn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions.control import require_all
from shadergen.simulator.instructions.pointers import targets, within
from shadergen.simulator.instructions.scope import Effect, Scope, at_line
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.memory import Marked
from shadergen.simulator.types import SIGNED, Array, ValueType, signed, stack
from shadergen.spirv.code import Instruction

_SATURATING = 0x10
_ROW, _COLUMN, _TWO_BY_TWO = 1, 2, 4


def positions(machine: Machine, kind: ValueType) -> tuple[Array, Array]:
    """The row and the column of each number that a lane holds."""
    rows, columns, lanes = kind.facts
    index = np.c_[: kind.count] * lanes + np.arange(machine.width) % lanes
    return np.divmod(np.where(index < rows * columns, index, index[0] % (rows * columns)), columns)


def holders(machine: Machine, kind: ValueType) -> Array:
    """The active lanes that have elements of their own. A place to spare repeats an element."""
    rows, columns, lanes = kind.facts
    return np.asarray(machine.mask & (np.arange(machine.width) % lanes < rows * columns))


def require_scope(machine: Machine, kind: ValueType, each: Instruction) -> None:
    if machine.grid.group_lanes % (lanes := kind.facts[2]):
        raise NotSimulated("a cooperative matrix in a workgroup that is not whole subgroups")
    require_all(machine, lanes, lanes, f"the cooperative matrix{at_line(each)}")


def _whole(machine: Machine, kind: ValueType, values: Array) -> Array:
    """One matrix for each subgroup."""
    rows, columns, lanes = kind.facts
    dealt = np.broadcast_to(values, (kind.count, machine.width)).reshape(kind.count, -1, lanes)
    flat = dealt.transpose(1, 0, 2).reshape(-1, kind.count * lanes)
    return flat[:, : rows * columns].reshape(-1, rows, columns)


def _dealt(machine: Machine, kind: ValueType, matrices: Array) -> Array:
    owner = np.arange(machine.width) // kind.facts[2]
    return np.asarray(matrices[(owner, *positions(machine, kind))])


def _transfer(scope: Scope, each: Instruction) -> Action:
    """A load or a store."""
    declared, loads = scope.declared, bool(each.result)
    pointer, layout, stride = each.ids[0], *each.ids[1 if loads else 2 :]
    kind = declared.type_of[each.result if loads else each.ids[1]]
    if (by_column := declared.number(layout)) > 1:
        raise NotSimulated(f"{each.name} with the layout {by_column}")
    unit = scope.pointee(pointer, each)
    assert kind.element
    pointee = unit._replace(type=kind.element)

    def run(machine: Machine) -> None:
        require_scope(machine, kind, each)
        machine.require_set(stride, f"that becomes an index{pointee.at}")
        major, minor = positions(machine, kind)[:: -1 if by_column else 1]
        step = machine.values[stride].astype(np.int64) * unit.type.size
        for memory, start in targets(machine, machine.values[pointer], pointee):
            offset = within(
                machine, memory, start + major * step + minor * pointee.type.size, pointee
            )
            if loads:
                values, marks = memory.load(machine, offset, pointee)
                machine.loaded(each.result, values, marks, pointee)
            else:
                with machine.only(holders(machine, kind)):
                    memory.store(machine, offset, machine.get(each.ids[1]), pointee)

    return run


def _multiply_add(scope: Scope, each: Instruction) -> Action:
    result, kinds = scope.declared.types[each.type], [scope.declared.type_of[n] for n in each.ids]
    flags = each.operands[3] if len(each.operands) > 3 else 0
    is_whole = result.dtype.kind == "u"

    def numbers(machine: Machine, at: int) -> Array:
        values = _whole(machine, kinds[at], machine.values[each.ids[at]])
        return (signed(values) if flags >> at & 1 else values).astype("i8" if is_whole else "f8")

    def marks_of(machine: Machine, at: int) -> Array:
        return _whole(machine, kinds[at], machine.marks.get(each.ids[at], np.zeros((1, 1), "i8")))

    def run(machine: Machine) -> None:
        require_scope(machine, result, each)
        total = numbers(machine, 0) @ numbers(machine, 1) + numbers(machine, 2)
        if flags & _SATURATING:
            limits = np.iinfo(SIGNED[result.dtype.itemsize] if flags & 8 else result.dtype)
            total = np.clip(total, limits.min, limits.max)
        marks = None
        if not machine.marks.keys().isdisjoint(each.ids):
            a, b, c = (marks_of(machine, at) for at in range(3))
            products = np.maximum(a.max(axis=2, keepdims=True), b.max(axis=1, keepdims=True))
            marks = _dealt(machine, result, np.maximum(products, c))
        machine.set(each.result, _dealt(machine, result, total).astype(result.dtype), marks)

    return run


def _length(scope: Scope, each: Instruction) -> Action:
    length = np.array([[scope.declared.types[each.ids[0]].count]], np.uint32)
    return lambda machine: machine.set(each.result, length, None)


def _mapped(function: Callable[[Array], Array], given: Marked) -> Marked:
    return function(given[0]), None if given[1] is None else function(given[1])


def by_rows(results: list[Marked]) -> Marked:
    sound = np.zeros((1, 1), np.int64)
    marks = [sound if its_marks is None else its_marks for _, its_marks in results]
    return stack([values for values, _ in results]), stack(marks)


def row_of(given: Marked, row: int) -> Marked:
    return _mapped(lambda values: values[row : row + 1], given)


def _per_element(scope: Scope, each: Instruction) -> Action:
    matrix, function, *rest = each.ids
    kinds = scope.declared.type_of

    def run(machine: Machine) -> None:
        rows, columns = (part.astype(np.uint32) for part in positions(machine, kinds[matrix]))
        results = []
        for at in range(kinds[matrix].count):
            operands = [
                row_of(machine.get(n), at)
                if kinds[n].kind == kinds[matrix].kind
                else machine.get(n)
                for n in (matrix, *rest)
            ]
            place = [(rows[at : at + 1], None), (columns[at : at + 1], None)]
            results.append(machine.call(scope.routines[function], [*place, *operands]))
        machine.set(each.result, *by_rows(results))

    return run


def _reduce(scope: Scope, each: Instruction) -> Action:
    (matrix, function), how = each.ids, each.operands[1]
    kind, result = scope.declared.type_of[matrix], scope.declared.types[each.type]

    def sources(row: Array, column: Array) -> list[tuple[Any, Any]]:
        if how == _TWO_BY_TWO:
            return [(2 * row + down, 2 * column + right) for down in (0, 1) for right in (0, 1)]
        rows = range(kind.facts[0]) if how & _COLUMN else [row]
        columns = range(kind.facts[1]) if how & _ROW else [column]
        return [(r, c) for r in rows for c in columns]

    def run(machine: Machine) -> None:
        require_scope(machine, kind, each)
        whole = _mapped(lambda values: _whole(machine, kind, values), machine.get(matrix))
        owner, results = np.arange(machine.width)[None] // kind.facts[2], []
        for row, column in zip(*positions(machine, result), strict=True):
            total = None
            for at in ((owner, *place) for place in sources(row, column)):
                term = whole[0][at], None if whole[1] is None else whole[1][at]
                total = machine.call(scope.routines[function], [total, term]) if total else term
            assert total
            results.append(total)
        machine.set(each.result, *by_rows(results))

    return run


def _transpose(scope: Scope, each: Instruction) -> Action:
    kind, result = scope.declared.type_of[each.ids[0]], scope.declared.types[each.type]

    def run(machine: Machine) -> None:
        def turned(values: Array) -> Array:
            return _dealt(machine, result, _whole(machine, kind, values).transpose(0, 2, 1))

        require_scope(machine, kind, each)
        machine.set(each.result, *_mapped(turned, machine.get(each.ids[0])))

    return run


EFFECTS: dict[str, Effect] = {
    "OpCooperativeMatrixLoadKHR": _transfer,
    "OpCooperativeMatrixStoreKHR": _transfer,
    "OpCooperativeMatrixMulAddKHR": _multiply_add,
    "OpCooperativeMatrixLengthKHR": _length,
    "OpCooperativeMatrixPerElementOpEXT": _per_element,
    "OpCooperativeMatrixReduceEXT": _reduce,
    "OpCooperativeMatrixTransposeNV": _transpose,
}
