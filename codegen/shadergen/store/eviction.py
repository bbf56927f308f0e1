"""Keeps the cache folder within its size. The folder may also hold files of the user's."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shadergen.storage import read_or_none, was_sealed, write_atomically

_FOLDERS = ("objects", "builds", "compilers", "pipelines")  # of this and of earlier releases
_TALLY = "objects/shadergen-usage"
_KEEP_SHARE = 0.8  # evicting to below the bound spares the next builds a walk
_ABANDONED_SECONDS = 3600


class CachedFile(NamedTuple):
    used: float
    size: int
    path: str


def cached_files(cache: Path) -> list[CachedFile]:
    found = []
    for kind in _FOLDERS:
        for folder, _, names in os.walk(cache / kind):
            for path in (os.path.join(folder, name) for name in names):
                with suppress(OSError):
                    status = os.lstat(path)
                    if _is_ours(path, status):
                        found.append(CachedFile(status.st_mtime, status.st_size, path))
    return found


def clear(cache: Path) -> int:
    """Remove all that shadergen put there, and give its size."""
    files = cached_files(cache)
    for path in (*(each.path for each in files), str(cache / _TALLY)):
        Path(path).unlink(missing_ok=True)
    return sum(each.size for each in files)


def trim(cache: Path, growth: int, limit: int) -> None:
    """A running tally of each build's `growth` tells when the folder needs a walk."""
    if not growth:
        return
    with suppress(OSError):
        before = (read_or_none(cache / _TALLY) or b"?").split()
        if all(map(bytes.isdigit, before)) and 0 < len(before) < 1000:
            with open(cache / _TALLY, "ab") as file:
                file.write(b" %d " % growth)
            if sum(map(int, before)) + growth <= limit:
                return
        write_atomically(cache / _TALLY, b"%d " % _evict(cache, limit))


def _evict(cache: Path, limit: int) -> int:
    files = sorted(cached_files(cache))
    total = sum(each.size for each in files)
    target = limit * _KEEP_SHARE if total > limit else total
    for used, size, path in files:
        if total > target or (path.endswith(".tmp") and used < time.time() - _ABANDONED_SECONDS):
            Path(path).unlink(missing_ok=True)
            total -= size
    return total


def _is_ours(path: str, status: os.stat_result) -> bool:
    stem = os.path.basename(path).lstrip(".").partition(".")[0]
    named = len(stem) in (16, 32) and not stem.strip("0123456789abcdef")
    if not status.st_size and len(stem) == 32:  # an entry whose writing broke off at once
        return named and path.replace(os.sep, "/").endswith(f"/objects/{stem[0]}/{stem}")
    return named and stat.S_ISREG(status.st_mode) and was_sealed(path, status.st_size)
