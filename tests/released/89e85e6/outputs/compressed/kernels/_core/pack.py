"""Values into the bytes of a block, checked against its layout."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from .members import Member, padded_size
from .scalars import SCALARS


def pack(members: tuple[Member, ...], values: Mapping[str, Any], label: str) -> bytes:
    data = bytearray(padded_size(members))
    _put_struct(data, 0, members, values, label)
    return bytes(data)


def pack_scalar(scalar: str, value: Any, label: str) -> bytes:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, (int, float) if SCALARS[scalar].kind == "float" else int):
        raise TypeError(f"{label}: expected {scalar}, got {value!r}")
    try:
        return SCALARS[scalar].pack(number)
    except (struct.error, OverflowError):
        raise ValueError(f"{label}: {value!r} does not fit in {scalar}") from None


def width(scalar: str) -> int:
    return SCALARS[scalar].size


def axes(member: Member) -> list[tuple[int, int]]:
    """The length and the stride of each index that leads to one number or struct."""
    result = list(zip(member.array, member.array_strides, strict=True))
    step = width(member.scalar) if member.shape else 0
    if len(member.shape) == 1:
        result.append((member.shape[0], step))
    elif member.shape:
        columns, rows = member.shape
        if member.row_major:
            result += [(columns, step), (rows, member.matrix_stride)]
        else:
            result += [(columns, member.matrix_stride), (rows, step)]
    return result


def _put_struct(
    data: bytearray, at: int, members: Sequence[Member], given: Any, label: str
) -> None:
    names = [member.name for member in members]
    if not isinstance(given, Mapping):
        raise TypeError(f"{label}: expected a mapping of {', '.join(names)}, got {given!r}")
    problems = [f"unknown {name!r}" for name in given if name not in names]
    problems += [f"missing {name!r}" for name in names if name not in given]
    if problems:
        raise TypeError(f"{label}: {', '.join(problems)}; the members are {', '.join(names)}")
    for member in members:
        inner = f"{label}.{member.name}"
        _put(data, at + member.offset, member, axes(member), given[member.name], inner)


def _put(
    data: bytearray, at: int, member: Member, rest: list[tuple[int, int]], value: Any, label: str
) -> None:
    if rest:
        length, stride = rest[0]
        if isinstance(value, (str, Mapping)) or not hasattr(value, "__len__"):
            raise TypeError(f"{label}: expected {length} values, got {value!r}")
        if len(value) != length:
            raise ValueError(f"{label}: expected {length} values, got {len(value)}")
        for index, item in enumerate(value):
            _put(data, at + index * stride, member, rest[1:], item, f"{label}[{index}]")
    elif member.members:
        _put_struct(data, at, member.members, value, label)
    else:
        packed = pack_scalar(member.scalar, value, label)
        data[at : at + len(packed)] = packed
