"""A large output is written in pieces, and a piece that has not changed is copied, not made."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import BinaryIO, NamedTuple


class Piece(NamedTuple):
    key: str  # a digest of all that the content depends on
    size: int
    data: bytes | None  # None if it lies in the file that is there now
    offset: int = 0  # its place in that file


Content = list[bytes | Piece]


class Pieces:
    def __init__(self, layouts: Mapping[str, Mapping[str, list[int]]]) -> None:
        """`layouts` has the pieces of each file that is still as the last build left it."""
        self._layouts = layouts

    def get(self, file: str, key: str, make: Callable[[], bytes]) -> Piece:
        if place := self._layouts.get(file, {}).get(key):
            offset, size = place
            return Piece(key, size, None, offset)
        data = make()
        return Piece(key, len(data), data)


def _as_piece(part: bytes | Piece) -> Piece:
    return part if isinstance(part, Piece) else Piece("", len(part), part)


def layout(content: Content) -> dict[str, list[int]]:
    places, offset = {}, 0
    for piece in map(_as_piece, content):
        if piece.key:
            places[piece.key] = [offset, piece.size]
        offset += piece.size
    return places


def holds(path: str, content: Content) -> bool:
    """Whether the file has this content."""
    pieces = [_as_piece(part) for part in content]
    try:
        if os.path.getsize(path) != sum(piece.size for piece in pieces):
            return False
        with open(path, "rb") as file:
            for piece in pieces:
                if piece.data is not None:
                    if file.read(piece.size) != piece.data:
                        return False
                elif file.seek(piece.size, os.SEEK_CUR) != piece.offset + piece.size:
                    return False
    except OSError:
        return False
    return True


def write(content: Content, target: BinaryIO, old_path: str) -> None:
    start = end = 0  # a run of the old file that is still to be copied
    for piece in map(_as_piece, content):
        if piece.data is None and piece.offset == end:
            end += piece.size
            continue
        _copy(old_path, start, end, target)
        if piece.data is None:
            start, end = piece.offset, piece.offset + piece.size
        else:
            start = end
            target.write(piece.data)
    _copy(old_path, start, end, target)


def _copy(path: str, start: int, end: int, target: BinaryIO) -> None:
    if start == end:
        return
    target.flush()
    with open(path, "rb", buffering=0) as source:
        with suppress(AttributeError, OSError):  # within the kernel, where it can
            while copied := os.copy_file_range(
                source.fileno(), target.fileno(), end - start, start
            ):
                start += copied
        source.seek(start)
        while start < end:
            block = source.read(min(end - start, 1 << 18))
            if not block:
                raise OSError(f"{path} was cut short during the build")
            start += target.write(block)
