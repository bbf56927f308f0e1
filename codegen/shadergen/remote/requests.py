"""What a build asks of the remote cache's sidecar. Paths are relative to the remote's URL."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.remote.formats import Index


class Read(NamedTuple):
    path: str


class Write(NamedTuple):
    path: str
    data: bytes


class Extend(NamedTuple):
    """Adds packs to an index."""

    path: str
    new: Index
    room: float


Request = Read | Write | Extend


class Answer(NamedTuple):
    number: int  # of the request
    data: bytes | None = None  # what was read; None if there is no such file
    problem: str = ""
