"""Instructions that only move numbers. Each number takes its mark along."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from shadergen.simulator.instructions.scope import Computation, Maker
from shadergen.simulator.types import Array, ValueType, recast, stack

Types = Sequence[ValueType]
_OUTSIDE = "an index that is out of bounds for its vector"


def gather(result: ValueType, pieces: Sequence[tuple[int, Any]]) -> Computation:
    """Each piece is an operand's number and some of its rows."""
    dtype = result.dtype

    def compute(*operands: Array) -> Array:
        if len(pieces) == 1:
            return recast(operands[pieces[0][0]][pieces[0][1]], dtype)
        return stack([recast(operands[at][rows], dtype) for at, rows in pieces])

    return Computation(compute, spread=lambda _, marks: stack([marks[n][r] for n, r in pieces]))


def _first_row(kind: ValueType, indices: Sequence[int]) -> int:
    first = 0
    for index in indices:
        kind, row, _ = kind.part(index)
        first += row
    return first


def _construct(result: ValueType, operands: Types, _: Sequence[int]) -> Computation:
    if len(operands) == 1:  # which may be there to fill all of the result
        return gather(result, [(0, np.arange(result.count) % max(operands[0].count, 1))])
    return gather(result, [(at, slice(None)) for at in range(len(operands))])


def _copy(result: ValueType, *_: object) -> Computation:
    return gather(result, [(0, slice(None))])


def _extract(result: ValueType, operands: Types, indices: Sequence[int]) -> Computation:
    first = _first_row(operands[0], indices)
    return gather(result, [(0, slice(first, first + result.count))])


def _insert(result: ValueType, operands: Types, indices: Sequence[int]) -> Computation:
    first = _first_row(result, indices)
    after = slice(first + operands[0].count, None)
    return gather(result, [(1, slice(first)), (0, slice(None)), (1, after)])


def _shuffle(result: ValueType, operands: Types, components: Sequence[int]) -> Computation:
    split = operands[0].count
    wanted = [0 if each == 0xFFFFFFFF else each for each in components]
    if max(wanted) < split:
        return gather(result, [(0, wanted)])
    return gather(result, [(0, [n]) if n < split else (1, [n - split]) for n in wanted])


def _transpose(result: ValueType, operands: Types, _: Sequence[int]) -> Computation:
    return gather(result, [(0, np.arange(result.count).reshape(operands[0].length, -1).T.ravel())])


def _row_at(values: Array, index: Array) -> Array:
    rows = np.minimum(index, len(values) - 1).astype(np.intp)
    return np.asarray(values[rows, np.arange(values.shape[1])])


def _with_row(values: Array, row: Array, index: Array) -> Array:
    return np.where(np.c_[: len(values)] == index, row, values)


_SELECT = Computation(
    np.where, spread=lambda v, marks: np.maximum(marks[0], np.where(v[0], marks[1], marks[2]))
)
_ROW_AT = Computation(
    _row_at,
    lambda values, index: index >= len(values),
    _OUTSIDE,
    lambda v, marks: np.maximum(marks[1], _row_at(marks[0], v[1])),
)
_WITH_ROW = Computation(
    _with_row,
    lambda values, _, index: index >= len(values),
    _OUTSIDE,
    lambda v, marks: np.maximum(marks[2], _with_row(marks[0], marks[1], v[2])),
)

TYPED: dict[str, Maker] = {
    "OpCompositeConstruct": _construct,
    "OpCompositeConstructReplicateEXT": _construct,
    "OpCompositeExtract": _extract,
    "OpCompositeInsert": _insert,
    "OpVectorShuffle": _shuffle,
    "OpTranspose": _transpose,
    "OpSelect": lambda *_: _SELECT,
    "OpVectorExtractDynamic": lambda *_: _ROW_AT,
    "OpVectorInsertDynamic": lambda *_: _WITH_ROW,
    **dict.fromkeys(("OpCopyObject", "OpCopyLogical", "OpExpectKHR"), _copy),
}
