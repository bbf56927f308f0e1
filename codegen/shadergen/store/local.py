"""Values by key. Each is a file with its key and a checksum, so a damaged one is just a miss.

Files need no lock, and so work for many workers and builds at once, also on a network disk.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from shadergen.storage import read_or_none, seal, unseal, write_atomically

T = TypeVar("T")


def encode(key: str, value: object) -> bytes:
    return seal(key.encode() + msgspec.msgpack.encode(value, enc_hook=_plain_number))


def decode(key: str, entry: bytes | None, kind: type[T]) -> T | None:
    data = unseal(entry)
    if data is None or not data.startswith(key.encode()):
        return None
    try:
        return msgspec.msgpack.decode(memoryview(data)[len(key) :], type=kind)
    except ValueError:
        return None


def _plain_number(value: object) -> int | float:
    """For a number that remembers how it was written."""
    if not isinstance(value, (int, float)):
        raise TypeError(f"cannot store a {type(value).__name__}")
    return value + 0


class Usage:
    """What happened to a store. Workers hand theirs to the build."""

    def __init__(self) -> None:
        self.made: set[str] = set()  # the keys that no cache had
        self.fetched: set[str] = set()  # those that came from another machine
        self.growth = 0  # bytes
        self.problem = ""  # why entries could not be written
        self.unwritten: dict[str, bytes] = {}

    def add(self, other: Usage) -> None:
        self.made |= other.made
        self.fetched |= other.fetched
        self.growth += other.growth
        self.problem = self.problem or other.problem
        self.unwritten.update(other.unwritten)


class Store:
    def __init__(
        self,
        folder: Path,
        writable: bool = True,
        force: bool = False,
        fetched: Mapping[str, bytes] = {},
    ) -> None:
        """With `force` it gives only what it has been given. `fetched` lies behind the folder."""
        self.folder, self.writable, self.force = folder, writable, force
        self.usage = Usage()
        self._prefix = os.path.join(folder, "")
        self.fetched = fetched
        self._written: set[str] = set()

    def get(self, key: str, kind: type[T]) -> T | None:
        value = decode(key, self.entry(key), kind)
        if value is not None:
            if self.writable:
                with suppress(OSError):
                    os.utime(self._prefix + key)  # eviction takes the least recently used first
        elif (value := decode(key, self.fetched.get(key), kind)) is not None:
            self.usage.fetched.add(key)
            self._keep(key, self.fetched[key])
        return value

    def put(self, key: str, value: object) -> None:
        """A value that cannot be kept, as with a file name that is no Unicode, only costs time."""
        with suppress(UnicodeEncodeError, OverflowError):
            self._keep(key, encode(key, value))

    def entry(self, key: str) -> bytes | None:
        """A value as it is stored."""
        if key in self.usage.unwritten or (self.force and key not in self._written):
            return self.usage.unwritten.get(key)
        return read_or_none(self._prefix + key)

    def forget(self, key: str) -> None:
        with suppress(OSError):
            os.unlink(self._prefix + key)

    def _keep(self, key: str, entry: bytes) -> None:
        if self.writable and not self.usage.problem:
            try:
                self.usage.growth += _write(self._prefix + key, entry)
                self._written.add(key)
                return
            except OSError as error:
                self.usage.problem = error.strerror or str(error)
        self.usage.unwritten[key] = entry


def _write(path: str, data: bytes) -> int:
    """Gives the growth. A new file is written in place, which costs half: a part is a miss."""
    with suppress(OSError), open(path, "xb", buffering=0) as file:
        if file.write(data) == len(data):
            return len(data)
    before = os.path.getsize(path) if os.path.exists(path) else 0
    write_atomically(path, data)
    return max(len(data) - before, 0)
