"""What a pointer can point into. A pointer is a pair: one of these, and an offset.

The offset is a number, or a row with one for each lane. Those of inactive lanes are valid too.
"""

from __future__ import annotations

import itertools
import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shadergen.simulator.checks.marks import UNSET
from shadergen.simulator.checks.races import READS, WRITES
from shadergen.simulator.checks.shadow import Shadow
from shadergen.simulator.types import Array, ValueType, recast

if TYPE_CHECKING:
    from shadergen.simulator.machine import Machine

Offset = Any
Marked = tuple[Array, Array | None]  # a value and its marks
ADDRESS_BITS = 36  # above them, an address has the number of its memory

addressed: weakref.WeakValueDictionary[int, ByteMemory] = weakref.WeakValueDictionary()
_numbers = itertools.count(1)


class Pointee(NamedTuple):
    """What is known of a pointer before the shader runs."""

    type: ValueType
    name: str
    root: int  # the id of its variable, if that is the function's own; else 0
    private: bool  # its offset counts rows, and not bytes
    at: str = ""  # " at file:line", of the instruction that uses it


class PrivateMemory:
    """A variable of which each lane has its own."""

    __slots__ = ("marks", "owned", "values")

    def __init__(self, values: Array, marks: Array | None = None) -> None:
        self.values, self.marks = values, marks
        self.owned = False  # whether no value shares these arrays

    def load(self, machine: Machine, offset: Offset, pointee: Pointee) -> Marked:
        count, marks = pointee.type.count, self.marks
        values = recast(_rows(self.values, offset, count), pointee.type.dtype)
        return values, None if marks is None else _rows(marks, offset, count)

    def store(self, machine: Machine, offset: Offset, given: Marked, pointee: Pointee) -> None:
        values, marks = recast(given[0], self.values.dtype), given[1]
        mask = machine.active
        if pointee.root and pointee.root not in machine.needed:
            mask = None  # no waiting lane will read it, so a value that all share can stay so
        if marks is not None and self.marks is None:
            self.marks = np.zeros((len(self.values), 1), np.int64)
        if len(values) == len(self.values):
            self.values = values if mask is None else np.where(mask, values, self.values)
            self.owned = False
            if mask is None or self.marks is None:
                self.marks = marks
            else:
                self.marks = np.where(mask, 0 if marks is None else marks, self.marks)
            return
        self.values = self._with_rows(self.values, offset, values, mask)
        if self.marks is not None:
            marks = np.zeros((len(values), 1), np.int64) if marks is None else marks
            self.marks = self._with_rows(self.marks, offset, marks, mask)
            if not self.marks[-1, 0] and not self.marks.any():
                self.marks = None
        self.owned = True

    def _with_rows(self, old: Array, offset: Offset, rows: Array, mask: Array | None) -> Array:
        fixed = type(offset) is int
        lanes = len(mask) if mask is not None else rows.shape[1] if fixed else offset.shape[1]
        if old.shape[1] < lanes:
            old = old.repeat(lanes, axis=1)
        elif not self.owned:
            old = old.copy()
        if fixed:
            np.copyto(old[offset : offset + len(rows)], rows, where=True if mask is None else mask)
        else:
            at = offset + np.arange(len(rows))[:, None], np.arange(lanes)
            old[at] = rows if mask is None else np.where(mask, rows, old[at])
        return old


def _rows(values: Array, offset: Offset, count: int) -> Array:
    if type(offset) is int:
        return values[offset : offset + count].copy()
    rows = offset + np.arange(count)[:, None] if count > 1 else offset
    return np.asarray(values[rows, np.arange(values.shape[1])])


class ByteMemory:
    """A buffer or an image; or a shared variable, with a part for each workgroup of a batch."""

    def __init__(self, data: Array, unset: bool = False) -> None:
        """`data` is bytes, in whole units of 8."""
        self.data, self.size = data, len(data)  # the size of one part
        self.starts: Offset = None  # of each lane's part
        self.marks = Shadow(len(data), 1, UNSET) if unset else None

    @cached_property
    def address(self) -> int:
        addressed[number := next(_numbers)] = self
        return number << ADDRESS_BITS

    def elements(self, offset: Offset, within: Array, width: int) -> Array:
        if self.starts is not None:
            offset = offset + self.starts
        return np.asarray((offset + within) >> (width.bit_length() - 1))

    def load(self, machine: Machine, offset: Offset, pointee: Pointee) -> Marked:
        parts, marks = [], []
        for dtype, _, within in pointee.type.leaves:
            width = dtype.itemsize
            elements = self.elements(offset, within, width)
            if races := machine.races.get(self):
                races.check(machine.access(READS, machine.of_active(elements), width, pointee))
            parts.append(self.data.view(dtype).take(elements))
            if self.marks:
                marks.append(self.marks_of(elements, width))
        values = recast(_joined(parts, pointee.type), pointee.type.dtype)
        return values, _joined(marks, pointee.type) if marks else None

    def store(self, machine: Machine, offset: Offset, given: Marked, pointee: Pointee) -> None:
        for dtype, rows, within in pointee.type.leaves:
            width, content = dtype.itemsize, self.data.view(dtype)
            elements = machine.for_each_active(self.elements(offset, within, width))
            bits = machine.for_each_active(recast(given[0][rows], dtype))
            races, access = machine.watch(self), machine.access(WRITES, elements, width, pointee)
            races.check(access, content.take(elements) != bits)
            content.put(elements, bits)
            races.check_outcome(access, content.take(elements) != bits)
            marks = None if given[1] is None else machine.for_each_active(given[1][rows])
            self.set_marks(elements, width, marks)

    def marks_of(self, elements: Array, width: int) -> Array:
        if not self.marks:
            return np.zeros(elements.shape, np.int64)
        cells = self.marks.cells(elements, width)
        found = self.marks.layers[0].take(cells)
        return np.asarray(found[0] if len(found) == 1 else found.max(axis=0))

    def set_marks(self, elements: Array, width: int, marks: Array | None) -> None:
        if marks is not None and not self.marks:
            self.marks = Shadow(len(self.data), 1)
        if self.marks:
            cells = self.marks.cells(elements, width)
            self.marks.layers[0][cells] = 0 if marks is None else marks


def _joined(parts: list[Array], kind: ValueType) -> Array:
    if len(parts) == 1:
        return parts[0]
    joined = np.empty((kind.count, parts[0].shape[1]), np.result_type(*parts))
    for part, leaves in zip(parts, kind.leaves, strict=True):
        joined[leaves.rows] = part
    return joined
