"""The output folder as a build finds it: its lock, and which files are as the last build left them.

A file is known by its signature, which includes the ctime. Any doubt leads to comparing bytes.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from shadergen.model.names import LOCK
from shadergen.storage import signature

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

    def intact(self, signatures: Mapping[str, list[int]]) -> set[str]:
        prefix = self.prefix
        return {name for name, known in signatures.items() if signature(prefix + name) == known}

    def signatures(self, names: Iterable[str]) -> dict[str, list[int]]:
        """Waits until a further change would get a later time stamp. An empty one fits no file."""
        found = {name: signature(self.prefix + name) or [] for name in names}
        times = [each[-1] for each in found.values() if each]
        coarse = all(each % 1_000_000_000 == 0 for each in times)
        tick = _COARSE_TICK_NS if coarse else _CLOCK_TICK_NS
        wait = max(times, default=0) + tick - time.time_ns()
        if 0 < wait <= _CLOCK_TICK_NS:
            time.sleep(wait / 1e9)
        settled = time.time_ns() - tick
        return {name: each if each and each[-1] <= settled else [] for name, each in found.items()}
