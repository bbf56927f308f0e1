"""Compiled shaders by key. An entry carries a checksum, so a damaged one is just a miss."""

from __future__ import annotations

import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from shadergen.model.jobs import Message, Outcome
from shadergen.storage import read_or_none, seal, unseal, was_sealed, write_atomically

# All that shadergen keeps in a cache folder.
FOLDERS = ("objects", "builds", "compilers", "pipelines")
_USAGE = "objects/shadergen-usage"
_KEEP_SHARE = 0.8  # evicting to below the bound spares the next builds a walk
_ABANDONED_SECONDS = 3600


def encode_entry(key: str, outcome: Outcome) -> bytes:
    head = f"{key}\n{json.dumps(outcome.messages)}\n{outcome.interface}\n{outcome.digest}\n"
    return head.encode() + (outcome.spirv or b"")


def decode_entry(data: bytes) -> Outcome:
    _, messages, interface, digest, spirv = data.split(b"\n", 4)
    said = () if messages == b"[]" else tuple(Message(*item) for item in json.loads(messages))
    return Outcome(spirv, said, interface.decode(), digest.decode())


class Store:
    def __init__(self, folder: Path, size_limit: int, writable: bool = True) -> None:
        self.problem: OSError | None = None  # why entries could not be written
        self.writable = writable
        self._folder = folder
        self._objects = str(folder / "objects")
        self._size_limit = size_limit
        self._added = 0
        self._was_empty = not any(os.path.isdir(folder / kind) for kind in ("objects", "builds"))

    def _path(self, key: str) -> str:
        return f"{self._objects}/{key[0]}/{key}"

    def get(self, key: str) -> Outcome | None:
        path = self._path(key)
        data = unseal(read_or_none(path))
        if data is None or not data.startswith(key.encode()):
            return None
        if self.writable:
            with suppress(OSError):
                os.utime(path)  # eviction takes the least recently used first
        return decode_entry(data)

    def put(self, key: str, outcome: Outcome) -> None:
        if not self.writable or self.problem or outcome.spirv is None:
            return
        data = seal(encode_entry(key, outcome))
        try:
            _write_entry(self._path(key), data)
        except OSError as error:
            self.problem = error
        self.count(len(data))

    def count(self, size: int) -> None:
        """Note that the cache has grown by this many bytes."""
        self._added += max(size, 0)

    def trim(self) -> None:
        """Keep the size bound. A running tally tells when the folder needs a walk."""
        added, self._added = self._added, 0
        if not added:
            return
        tally = self._folder / _USAGE
        with suppress(OSError):
            before = (read_or_none(tally) or (b"0" if self._was_empty else b"?")).split()
            if all(map(bytes.isdigit, before)) and 0 < len(before) < 1000:
                with open(tally, "ab") as file:
                    file.write(b" %d " % added)
                if sum(map(int, before)) + added <= self._size_limit:
                    return
            write_atomically(tally, b"%d " % self._evict())

    def entries(self) -> list[tuple[float, int, str]]:
        """The last use, size and path of every file."""
        found = []
        for kind in FOLDERS:
            for folder, _, names in os.walk(self._folder / kind):
                for path in (os.path.join(folder, name) for name in names):
                    with suppress(OSError):
                        status = os.lstat(path)
                        if _is_ours(path, status):
                            found.append((status.st_mtime, status.st_size, path))
        return found

    def clear(self) -> int:
        """Remove all that shadergen put there, and give its size."""
        entries = self.entries()
        for _, _, path in entries:
            Path(path).unlink(missing_ok=True)
        (self._folder / _USAGE).unlink(missing_ok=True)
        return sum(size for _, size, _ in entries)

    def _evict(self) -> int:
        entries = sorted(self.entries())
        total = sum(size for _, size, _ in entries)
        target = self._size_limit * _KEEP_SHARE if total > self._size_limit else total
        for used, size, path in entries:
            if total > target or (
                path.endswith(".tmp") and used < time.time() - _ABANDONED_SECONDS
            ):
                Path(path).unlink(missing_ok=True)
                total -= size
        return total


def _write_entry(path: str, data: bytes) -> None:
    """A new one is written in place, which costs half. To a reader, a part of it is a miss."""
    try:
        with open(path, "xb", buffering=0) as file:
            if file.write(data) == len(data):
                return
    except OSError:
        pass
    write_atomically(path, data)


def _is_ours(path: str, status: os.stat_result) -> bool:
    """The cache folder may be one in which the user keeps other things, under any name."""
    stem = os.path.basename(path).lstrip(".").partition(".")[0]
    named = len(stem) in (16, 32) and not stem.strip("0123456789abcdef")
    if not status.st_size and len(stem) == 32:  # an entry whose writing broke off at once
        return named and path.replace(os.sep, "/").endswith(f"/objects/{stem[0]}/{stem}")
    return named and stat.S_ISREG(status.st_mode) and was_sealed(path, status.st_size)
