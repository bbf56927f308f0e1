"""Which of Vulkan's layout rules a block keeps: "Offset and Stride Assignment" in the spec."""

from __future__ import annotations

import math

from shadergen.registry.scalars import SCALARS
from shadergen.spirv.layout import Json

RELAXED, STANDARD_UNIFORM = "VK_KHR_relaxed_block_layout", "uniformBufferStandardLayout"
SCALAR = "scalarBlockLayout"
_AGGREGATE_KEYS = frozenset(("array", "members", "matrix_stride"))


def layout_needs(members: list[Json], uniform: bool) -> tuple[str, ...]:
    """The least that a device must enable for a block with these members."""
    if len(members) == 1 and _fits_alone(members[0], uniform):  # most blocks
        return ()
    for least in (16, 1) if uniform else (1,):
        standard = (STANDARD_UNIFORM,) if uniform and least == 1 else ()
        if _fits(members, 0, least, relaxed=False):
            return standard
        if _fits(members, 0, least, relaxed=True):
            return (*standard, RELAXED)
    return (SCALAR,)


def _fits_alone(member: Json, uniform: bool) -> bool:
    """A quick test for a scalar, a vector, or an array of them, at the start of a block."""
    if member["offset"] or "members" in member or "matrix_stride" in member:
        return False
    if "array" not in member:
        return True
    return not math.gcd(*member["array_strides"]) % _alignment(member, 16 if uniform else 1)


def _width(member: Json) -> int:
    scalar = SCALARS.get(member["scalar"])
    return scalar.size if scalar else 1


def _alignment(member: Json, least: int) -> int:
    """`least` is the least alignment of an array, matrix or struct: 16 in std140, 1 in std430."""
    if "members" in member:
        return max([least, *(_alignment(inner, least) for inner in member["members"])])
    alignment = _width(member)
    if shape := member.get("shape"):
        count = shape[0] if member.get("row_major") else shape[-1]
        alignment *= count if count <= 2 else 4
    return max(alignment, least) if "array" in member or "matrix_stride" in member else alignment


def _fits(members: list[Json], start: int, least: int, relaxed: bool) -> bool:
    free = 0  # the first offset after the previous member and its padding
    for member in sorted(members, key=lambda each: each["offset"]):
        offset, size = start + member["offset"], member["size"]
        alignment = _alignment(member, least)
        if offset < free:
            return False
        free = offset + size
        if not _AGGREGATE_KEYS.isdisjoint(member):
            if not _aggregate_fits(member, offset, alignment, least, relaxed):
                return False
            free += -free % alignment
        elif _straddles(offset, size) if relaxed else offset % alignment:
            return False
    return True


def _aggregate_fits(member: Json, offset: int, alignment: int, least: int, relaxed: bool) -> bool:
    strides = member.get("array_strides", ())
    if any(each % alignment for each in (offset, member.get("matrix_stride", 0), *strides)):
        return False
    if "members" not in member:
        return True
    # A vector may straddle 16 bytes in one element and not in another.
    starts = {offset % 16}
    for length, stride in zip(member.get("array", ()), strides, strict=True):
        steps = range(min(length, 16) or 16)
        starts = {(start + step * stride) % 16 for start in starts for step in steps}
    base = offset - offset % 16
    return all(_fits(member["members"], base + start, least, relaxed) for start in starts)


def _straddles(offset: int, size: int) -> bool:
    return offset % 16 + size > 16 if size <= 16 else offset % 16 != 0
