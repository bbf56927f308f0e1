"""The two kinds of file in a remote cache. Each is sealed, so that damage is noticed.

A pack holds the entries of some variants of one template. An index lists a template's recent packs,
newest first, with hints of what they hold. A listed pack may be gone, and an entry counts only by
the whole key that it carries itself.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Annotated, TypeVar

import msgspec

from shadergen.storage import seal, unseal

T = TypeVar("T")
Pack = dict[str, bytes]  # entries by key
Index = dict[Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")], list[str]]  # hints by pack


def encode(content: Mapping[str, object]) -> bytes:
    return seal(zlib.compress(msgspec.msgpack.encode(content), 1))


def decode(data: bytes, kind: type[T]) -> T | None:
    """None if the file is not as a build wrote it."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(unseal(data) or b""), type=kind)
    except (zlib.error, ValueError):
        return None


def extended(index: Index, new: Index, room: float) -> Index:
    """With the new packs in front, and as many old ones as make `room` hints in all."""
    result = {name: sorted({*hints, *index.get(name, ())}) for name, hints in new.items()}
    room -= sum(map(len, result.values()))
    for name, hints in index.items():
        if name not in result and (room := room - len(hints)) >= 0:
            result[name] = hints
    return result
