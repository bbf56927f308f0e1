"""A large output is written in pieces, and a piece that has not changed is copied, not made."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple


class Piece(NamedTuple):
    key: str  # a digest of all that the content depends on
    size: int
    data: bytes | None  # None if it lies in the file that is there now
    offset: int = 0  # its place in that file


class DeferredPiece(NamedTuple):
    """A piece that is made when its turn comes, so that a file need not fit in memory."""

    key: str
    make: Callable[[], bytes]


Content = list[bytes | Piece | DeferredPiece]
Layout = dict[str, list[int]]  # the key of each piece → its offset and size


def as_piece(part: bytes | Piece | DeferredPiece) -> Piece:
    if isinstance(part, Piece):
        return part
    key, data = (part.key, part.make()) if isinstance(part, DeferredPiece) else ("", part)
    return Piece(key, len(data), data)


def _in_order(content: Content, layout: Layout) -> Iterator[tuple[int, Piece]]:
    """Each piece with its offset, which is also noted in `layout`."""
    offset = 0
    for piece in map(as_piece, content):
        if piece.key:
            layout[piece.key] = [offset, piece.size]
        yield offset, piece
        offset += piece.size


def holds(path: str, content: Content, layout: Layout) -> bool:
    """Whether the file has this content. If so, `layout` is filled."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            for offset, piece in _in_order(content, layout):
                if piece.data is None:
                    if piece.offset != offset:
                        return False
                    file.seek(offset + piece.size)
                elif file.read(piece.size) != piece.data:
                    return False
            return not file.read(1)
    except OSError:
        return False


def write(content: Content, target: BinaryIO, old_path: str, layout: Layout) -> None:
    start = end = 0  # a run of the old file that is still to be copied
    for _, piece in _in_order(content, layout):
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
