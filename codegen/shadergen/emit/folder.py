"""The output folder as a build finds it: its lock, and which files are as the last build left them.

A file is known by its signature, which includes the ctime. Any doubt leads to comparing bytes.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from shadergen.model.names import LOCK

_CLOCK_TICK_NS = 10_000_000
_COARSE_TICK_NS = 2_000_000_000  # of file systems that keep whole seconds


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.prefix = os.path.join(path, "")
        self.is_locked = False
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    def lock(self) -> None:
        """Wait until no other build uses the folder, which must exist. Raises OSError."""
        if not self.is_locked and not self._lock_the_folder_itself():
            from filelock import FileLock  # its import takes longer than a build that does nothing

            self._cleanup.enter_context(FileLock(self.path / LOCK))
        self.is_locked = True

    def _lock_the_folder_itself(self) -> bool:
        if sys.platform == "win32":
            return False
        import fcntl

        descriptor = os.open(self.path, os.O_RDONLY)
        self._cleanup.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:  # as on NFS
            return False
        return True

    def intact(self, signatures: Mapping[str, int]) -> set[str]:
        found = set()
        for name, known in signatures.items():
            try:
                if _signature(os.stat(self.prefix + name)) == known:
                    found.add(name)
            except OSError:
                continue
        return found

    def signatures(self, names: Iterable[str]) -> dict[str, int]:
        """Waits until a further change would get a later time stamp. A doubtful file gets 0."""
        result = dict.fromkeys(names, 0)
        found = {}
        for name in result:
            with suppress(OSError):
                found[name] = os.stat(self.prefix + name)
        times = [status.st_ctime_ns for status in found.values()]
        coarse = all(each % 1_000_000_000 == 0 for each in times)
        tick = _COARSE_TICK_NS if coarse else _CLOCK_TICK_NS
        wait = max(times, default=0) + tick - time.time_ns()
        if 0 < wait <= _CLOCK_TICK_NS:
            time.sleep(wait / 1e9)
        settled = time.time_ns() - tick
        for name, status in found.items():
            if status.st_ctime_ns <= settled:
                result[name] = _signature(status)
        return result


def _signature(status: os.stat_result) -> int:
    """One number, since a record has thousands. The hash of integers is the same in every run."""
    return hash((status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns))
