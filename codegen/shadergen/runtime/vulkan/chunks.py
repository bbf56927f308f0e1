"""Dispatches beyond a device's workgroup-count limit.

vkCmdDispatchBase does not help, since the limit bounds its base plus its count. So the grid is cut
into chunks, and the shader is patched to add an offset to each built-in that tells it where it is.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadergen.spirv.codes import Decoration, Opcode
from shadergen.spirv.module import BOUND, HEADER_WORDS, Module, bytes_of, encode, instructions

_NUM_WORKGROUPS, _WORKGROUP_ID, _GLOBAL_INVOCATION_ID = 24, 26, 28


class PatchedShader(NamedTuple):
    spirv: bytes
    first_ids: dict[int, int]  # built-in → the first of its offset's three specialization ids


class Subgrid(NamedTuple):
    groups: tuple[int, ...]
    offsets: dict[int, int]  # specialization id → value


def split(
    patched: PatchedShader, groups: Sequence[int], local_size: Sequence[int], most: Sequence[int]
) -> Iterator[Subgrid]:
    starts = (range(0, count, limit) for count, limit in zip(groups, most, strict=True))
    for base in itertools.product(*starts):
        counts = tuple(min(most[axis], groups[axis] - base[axis]) for axis in range(3))
        offsets = {}
        for axis in range(3):
            amounts = {
                _NUM_WORKGROUPS: groups[axis] - counts[axis],
                _WORKGROUP_ID: base[axis],
                _GLOBAL_INVOCATION_ID: base[axis] * local_size[axis],
            }
            for built_in, first in patched.first_ids.items():
                offsets[first + axis] = amounts[built_in]
        yield Subgrid(counts, offsets)


def patch(spirv: bytes, first_free_id: int) -> PatchedShader:
    """Add specialization constants, from `first_free_id` on, to each load of those built-ins."""
    module = Module(spirv)
    fresh = itertools.count(module.words[BOUND])
    decorations: list[int] = []
    constants: list[int] = []
    first_ids: dict[int, int] = {}
    # A pointer into a built-in → the vector of its offsets, and the index if it is to one part.
    pointers: dict[int, tuple[int, int | None]] = {}
    for pointer_type, variable, *_ in module.variables:
        built_in = module.decorations[variable].get(Decoration.BUILT_IN)
        if built_in in (_NUM_WORKGROUPS, _WORKGROUP_ID, _GLOBAL_INVOCATION_ID):
            vector_type = module.types[pointer_type][1][1]
            first = first_ids.setdefault(built_in, first_free_id + 3 * len(first_ids))
            *parts, vector = itertools.islice(fresh, 4)
            for axis, part in enumerate(parts):
                decorations += encode(Opcode.DECORATE, part, Decoration.SPEC_ID, first + axis)
                constants += encode(Opcode.SPEC_CONSTANT, module.types[vector_type][1][0], part, 0)
            constants += encode(Opcode.SPEC_COMPOSITE, vector_type, vector, *parts)
            pointers[variable] = (vector, None)

    words = list(module.words[:HEADER_WORDS])
    # Each goes before the first instruction of its kind.
    pending = {Opcode.DECORATE: decorations, Opcode.FUNCTION: constants}
    for op, operands in instructions(module.words):
        words += pending.pop(op, [])
        if op in (Opcode.ACCESS_CHAIN, Opcode.IN_BOUNDS_ACCESS_CHAIN) and operands[2] in pointers:
            vector, index = pointers[operands[2]]
            pointers[operands[1]] = (vector, operands[3] if len(operands) > 3 else index)
        if op == Opcode.LOAD and operands[2] in pointers:
            kind, result, loaded = operands[0], operands[1], next(fresh)
            offset, index = pointers[operands[2]]
            words += encode(Opcode.LOAD, kind, loaded, *operands[2:])
            if index is not None:
                vector, offset = offset, next(fresh)
                words += encode(Opcode.EXTRACT_DYNAMIC, kind, offset, vector, index)
            words += encode(Opcode.I_ADD, kind, result, loaded, offset)
        else:
            words += encode(op, *operands)
    words[BOUND] = next(fresh)
    return PatchedShader(bytes_of(words), first_ids)
