"""SPIR-V's types: how a value is held in an array, and how it lies in memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from shadergen.diagnostics import needing_the_run_extra
from shadergen.simulator.errors import NotSimulated

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]

BOOL, UINT32, UINT64 = np.dtype(bool), np.dtype(np.uint32), np.dtype(np.uint64)
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
_ENCODINGS = {0: "bfloat16", 4214: "float8_e4m3fn", 4215: "float8_e5m2", 4225: "float4_e2m1fn"}


class Leaves(NamedTuple):
    """The numbers of a value that have one width."""

    dtype: DType  # unsigned
    rows: Any  # where they are in the value
    offsets: Array  # and in memory: a column of bytes


@dataclass(frozen=True, eq=False)
class ValueType:
    """Whole numbers are held unsigned. A mix of dtypes is held as the bits of each, in uint64."""

    kind: str  # its instruction's name, without OpType
    dtype: DType = UINT64
    count: int = 1  # of its rows
    size: int = 8  # in bytes
    bits: int = 0  # of a number, or of each in a vector
    signed: bool = False
    element: ValueType | None = None
    length: int = 0  # 0 for an array that has none
    stride: int = 0
    members: tuple[ValueType, ...] = ()
    offsets: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    facts: tuple[int, ...] = ()  # its other operands, with constants as their values

    def part(self, index: int) -> tuple[ValueType, int, int]:
        """A member or an element, with its first row and its first byte."""
        if self.element:
            return self.element, index * self.element.count, index * self.stride
        return self.members[index], sum(m.count for m in self.members[:index]), self.offsets[index]

    @cached_property
    def zeros(self) -> Array:
        return np.zeros((self.count, 1), self.dtype)

    @cached_property
    def leaves(self) -> list[Leaves]:
        places = np.array(list(self._numbers(0)), np.int64).reshape(-1, 2)
        widths = sorted(set(places[:, 0].tolist()))
        rows = [slice(None)] if len(widths) == 1 else [places[:, 0] == w for w in widths]
        return [Leaves(UNSIGNED[w], r, places[r, 1:]) for w, r in zip(widths, rows, strict=True)]

    def _numbers(self, start: int) -> Iterator[tuple[int, int]]:
        if not self.element and not self.members:
            if 0 < self.bits < 8:
                raise NotSimulated(f"{self.dtype} in memory")
            yield self.size, start
        for index in range(self.length or len(self.members)):
            part, _, offset = self.part(index)
            yield from part._numbers(start + offset)


@cache
def whole(bits: int, signed: bool = False) -> ValueType:
    return ValueType("Int", UNSIGNED[bits // 8], size=bits // 8, bits=bits, signed=signed)


def real(bits: int, encoding: int | None = None) -> ValueType:
    if encoding is None:
        return ValueType("Float", np.dtype(f"f{bits // 8}"), size=bits // 8, bits=bits)
    if encoding not in _ENCODINGS:
        raise NotSimulated(f"OpTypeFloat with the encoding {encoding}")
    with needing_the_run_extra():
        import ml_dtypes

    dtype = np.dtype(getattr(ml_dtypes, _ENCODINGS[encoding]))
    return ValueType("Float", dtype, size=dtype.itemsize, bits=bits)


def sequence(kind: str, element: ValueType, length: int, stride: int = 0) -> ValueType:
    stride = stride or element.size
    return ValueType(
        kind,
        element.dtype,
        element.count * length,
        stride * length,
        element.bits,
        element.signed,
        element,
        length,
        stride,
    )


def structure(members: list[ValueType], offsets: list[int], names: list[str]) -> ValueType:
    """Without `offsets`, as in shared memory, each member follows the last."""
    dtypes = {member.dtype for member in members}
    dtype = dtypes.pop() if len(dtypes) == 1 else UINT64
    ends = [offset + member.size for offset, member in zip(offsets, members, strict=False)]
    if not offsets:
        ends = list(itertools.accumulate(m.size + -m.size % dtype.itemsize for m in members))
        offsets = [0, *ends[:-1]]
    return ValueType(
        "Struct",
        dtype,
        sum(member.count for member in members),
        max(ends, default=0),
        members=tuple(members),
        offsets=tuple(offsets),
        names=tuple(names),
    )


def with_matrix_layout(kind: ValueType, stride: int, row_major: bool) -> ValueType:
    """A matrix, or arrays of them, as a member of a block."""
    assert kind.element
    if kind.kind != "Matrix":
        return replace(kind, element=with_matrix_layout(kind.element, stride, row_major))
    column = kind.element
    if not row_major:
        return replace(kind, stride=stride, size=stride * (kind.length - 1) + column.size)
    width = column.stride
    column = replace(column, stride=stride, size=stride * (column.length - 1) + width)
    return replace(kind, element=column, stride=width, size=column.size + width * (kind.length - 1))


def signed(values: Array) -> Array:
    return values.view(SIGNED[values.itemsize])


def unsigned(values: Array) -> Array:
    return values.view(UNSIGNED[values.itemsize])


def recast(values: Array, dtype: DType) -> Array:
    """The same bits in another dtype, as when a number enters or leaves a mix."""
    if values.dtype == dtype:
        return values
    return unsigned(values).astype(UNSIGNED[dtype.itemsize], copy=False).view(dtype)


def stack(parts: list[Array]) -> Array:
    """The rows of all, of which some may have one column."""
    rows = np.empty((sum(map(len, parts)), max(part.shape[1] for part in parts)), parts[0].dtype)
    at = 0
    for part in parts:
        rows[at : at + len(part)] = part
        at += len(part)
    return rows
