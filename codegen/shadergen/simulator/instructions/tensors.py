"""NVIDIA's tensor addressing, by which a cooperative matrix is loaded and stored.

A layout holds five fields for each dimension, and then the clamp value. A view holds its sizes and
strides in the same way, and its clip from the third field on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shadergen.simulator.instructions.matrices import (
    by_rows,
    holders,
    positions,
    require_scope,
    row_of,
)
from shadergen.simulator.instructions.pointers import targets, within
from shadergen.simulator.instructions.scope import Computation, Effect, Maker, Scope
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.memory import Marked
from shadergen.simulator.types import Array, ValueType, recast, signed, stack
from shadergen.spirv.code import Instruction

Fields = list[list[Array]]  # each has a row for each dimension
_SIZE, _STRIDE, _BLOCK, _OFFSET, _SPAN, _CLAMP_VALUE = range(6)
_CLIP = _BLOCK
_UNDEFINED, _CONSTANT, _TO_EDGE, _REPEAT, _MIRRORED = range(5)
_VIEW, _DECODE = 1, 2


def _fields(value: Array, dimensions: int) -> Fields:
    rows = [value[at : at + 1] for at in range(len(value))]
    return [rows[at : at + dimensions] for at in range(0, len(rows), dimensions)]


def _changing(change: Callable[..., None]) -> Maker:
    def make(result: ValueType, *_: object) -> Computation:
        def compute(value: Array, *operands: Array) -> Array:
            fields = _fields(value, result.facts[0])
            change(fields, list(operands))
            return stack([row for field in fields for row in field])

        return Computation(compute)

    return make


def _setting(field: int) -> Maker:
    return _changing(lambda fields, operands: fields.__setitem__(field, operands))


def _dense(sizes: Sequence[Any]) -> list[Any]:
    strides = [np.ones((1, 1), np.uint32)]
    for size in sizes[:0:-1]:
        strides.insert(0, strides[0] * size)
    return strides


def _set_dimensions(fields: Fields, sizes: list[Array]) -> None:
    blocks = [
        (size + block - 1) // block for size, block in zip(sizes, fields[_BLOCK], strict=True)
    ]
    fields[_SIZE], fields[_SPAN], fields[_STRIDE] = sizes, sizes, _dense(blocks)
    fields[_OFFSET] = [size * 0 for size in sizes]


def _slice(fields: Fields, pairs: list[Array]) -> None:
    fields[_OFFSET] = [old + new for old, new in zip(fields[_OFFSET], pairs[::2], strict=True)]
    fields[_SPAN] = pairs[1::2]


def _set_view_dimensions(fields: Fields, sizes: list[Array]) -> None:
    fields[_SIZE], fields[_STRIDE] = sizes, _dense(sizes)


def _set_clip(fields: Fields, clip: list[Array]) -> None:
    rest = [row for field in fields[_CLIP:] for row in field]
    fields[_CLIP:] = [clip, rest[len(clip) :]]


def _create(result: ValueType, *_: object) -> Computation:
    value, count = result.zeros.copy(), result.facts[0]
    if result.kind == "TensorLayoutNV":
        value[_BLOCK * count : _OFFSET * count] = 1
    else:
        value[[_CLIP * count + 1, _CLIP * count + 3]] = 0xFFFFFFFF
    return Computation(lambda: value)


def _split(index: Array, sizes: Sequence[Array], order: Sequence[int]) -> list[Any]:
    """The last dimension of `order` moves fastest."""
    coordinates: list[Any] = [0] * len(sizes)
    for dimension in reversed(order):
        index, coordinates[dimension] = np.divmod(index, sizes[dimension])
    return coordinates


def _through_view(
    view: Array, kind: ValueType, spans: list[Array], place: tuple[Array, Array], width: int
) -> tuple[Array, Array]:
    """The index into the layout's span, and whether the clip keeps the element."""
    count, has_sizes, *order = kind.facts
    fields = _fields(view, count)
    top, height, left, breadth = (view[_CLIP * count + at] for at in range(4))
    row, column = place[0] - top, place[1] - left
    kept = (row >= 0) & (row < height) & (column >= 0) & (column < breadth)
    sizes, strides = fields[:2] if has_sizes else (spans, _dense(spans))
    coordinates = _split(row * np.minimum(width, breadth) + column, sizes, order)
    return np.asarray(sum(map(np.multiply, coordinates, strides))), kept


def _clamped(coordinate: Array, size: Array, mode: int) -> Array:
    if mode == _MIRRORED:
        folded = coordinate % (2 * size - 2)
        return np.asarray(np.minimum(folded, 2 * size - 2 - folded))
    return np.asarray(coordinate % size if mode == _REPEAT else np.clip(coordinate, 0, size - 1))


def _transfer(scope: Scope, each: Instruction) -> Action:
    """A load or a store."""
    declared, loads = scope.declared, bool(each.result)
    pointer, matrix, layout, access, *rest = each.operands
    flags, *extras = rest[(access & 0x1A).bit_count() :]  # after the operands of the access
    view = extras.pop(0) if flags & _VIEW else 0
    decoder = scope.routines[extras[0]] if flags & _DECODE else None
    kind, (count, mode) = declared.type_of[matrix], declared.type_of[layout].facts
    assert kind.element
    unit = declared.pointee(decoder.parameters[0]).type if decoder else kind.element
    pointee = scope.pointee(pointer, each)._replace(type=unit)

    def locate(machine: Machine) -> tuple[Array, Array, Array, Array, Array]:
        """The coordinates of the block and in it; the offset; what is kept; what is inside."""
        given = machine.values[layout]
        fields, place = _fields(given.astype(np.int64), count), positions(machine, kind)
        index, kept = place[0] * kind.facts[1] + place[1], np.ones(place[0].shape, bool)
        if view:
            numbers, spans = machine.values[view].astype(np.int64), fields[_SPAN]
            index, kept = _through_view(
                numbers, declared.type_of[view], spans, place, kind.facts[1]
            )
        starts, sizes = _fields(signed(given), count)[_OFFSET], np.array(fields[_SIZE])
        coordinates = np.array(_split(index, fields[_SPAN], range(count))) + np.array(starts)
        inside = ((coordinates >= 0) & (coordinates < sizes)).all(axis=0)
        if mode == _UNDEFINED and machine.any_active(kept & ~inside):
            deed = f"goes out of bounds of its tensor layout{pointee.at}"
            raise machine.fault(deed, machine.first(kept & ~inside)[1])
        inside |= loads and mode > _CONSTANT
        blocks, parts = np.divmod(_clamped(coordinates, sizes, mode), np.array(fields[_BLOCK]))
        return blocks, parts, (blocks * np.array(fields[_STRIDE])).sum(axis=0), kept, inside

    def load(machine: Machine, memory: Any, offset: Array, blocks: Array, parts: Array) -> Marked:
        if not decoder:
            found: Marked = memory.load(machine, offset, pointee)
            return found
        address = (offset + memory.address).astype(np.uint64)
        arguments = (address, blocks.astype(np.uint32), parts.astype(np.uint32))
        return machine.call(decoder, [(argument, None) for argument in arguments])

    def run(machine: Machine) -> None:
        require_scope(machine, kind, each)
        machine.require_set(layout, f"that becomes an index{pointee.at}")
        blocks, parts, index, kept, inside = locate(machine)
        filler, given = recast(machine.values[layout][-1:], kind.dtype), machine.get(matrix)
        for memory, start in targets(machine, machine.values[pointer], pointee):
            lanes = machine.mask if loads else holders(machine, kind)
            rows = [row_of(given, at) for at in range(kind.count)]
            for at, (old, marks) in enumerate(rows):
                new: Marked = (filler, None)
                if (wanted := lanes & kept[at] & inside[at]).any():
                    with machine.only(wanted):
                        offset = within(machine, memory, start + index[[at]] * unit.size, pointee)
                        if not loads:
                            memory.store(machine, offset, rows[at], pointee)
                            continue
                        new = load(machine, memory, offset, blocks[:, at], parts[:, at])
                value = np.where(wanted, new[0], np.where(kept[at], filler, old))
                marks = np.where(kept[at], 0, 0 if marks is None else marks)[None].reshape(1, -1)
                rows[at] = value, marks if new[1] is None else np.where(wanted, new[1], marks)
            if loads:
                machine.loaded(each.result, *by_rows(rows), pointee)

    return run


TYPED: dict[str, Maker] = {
    "OpCreateTensorLayoutNV": _create,
    "OpTensorLayoutSetDimensionNV": _changing(_set_dimensions),
    "OpTensorLayoutSetStrideNV": _setting(_STRIDE),
    "OpTensorLayoutSetBlockSizeNV": _setting(_BLOCK),
    "OpTensorLayoutSetClampValueNV": _setting(_CLAMP_VALUE),
    "OpTensorLayoutSliceNV": _changing(_slice),
    "OpCreateTensorViewNV": _create,
    "OpTensorViewSetDimensionNV": _changing(_set_view_dimensions),
    "OpTensorViewSetStrideNV": _setting(_STRIDE),
    "OpTensorViewSetClipNV": _changing(_set_clip),
}
EFFECTS: dict[str, Effect] = dict.fromkeys(
    ("OpCooperativeMatrixLoadTensorNV", "OpCooperativeMatrixStoreTensorNV"), _transfer
)
