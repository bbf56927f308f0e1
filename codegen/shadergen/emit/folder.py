"""The output folder as a build finds it: its lock, and the files that are as it left them."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from shadergen import storage
from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.names import LOCK


class Folder:
    def __init__(self, path: Path, say: Callable[[Diagnostic], None]) -> None:
        """`say` is told at once when the build has to wait."""
        self.path = path
        self.prefix = os.path.join(path, "")
        self.is_locked = False
        self._say = say
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()
        self.is_locked = False

    def lock(self) -> None:
        """Wait until no other build uses the folder, which must exist. Raises OSError."""
        if not self.is_locked and not self._lock_the_folder_itself():
            from filelock import FileLock, Timeout  # slower to import than a build is to do nothing

            os.stat(self.path)  # filelock would make the folder
            lock = FileLock(self.path / LOCK)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                self._say_waiting()
                lock.acquire()
            self._cleanup.callback(lock.release)
        self.is_locked = True

    def _lock_the_folder_itself(self) -> bool:
        if sys.platform == "win32":
            return False
        import fcntl

        descriptor = os.open(self.path, os.O_RDONLY)
        self._cleanup.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._say_waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:  # as on NFS
            return False
        return True

    def _say_waiting(self) -> None:
        message = "waiting for another shadergen, which holds the lock on this folder"
        self._say(Diagnostic(message, Location(str(self.path)), severity="note"))

    def intact(self, signatures: Mapping[str, int]) -> set[str]:
        prefix, signature = self.prefix, storage.signature
        return {name for name, known in signatures.items() if signature(prefix + name) == known}

    def signatures(self, names: Iterable[str]) -> dict[str, int]:
        """Of files that were just written. A doubtful one gets 0, so its bytes will be compared."""
        if not storage.CTIME_SHOWS_CHANGES:
            return {name: storage.signature(self.prefix + name) or 0 for name in names}
        time.sleep(storage.CLOCK_TICK_NS / 1e9)  # so that a further change gets a later time stamp
        now = time.time_ns()
        return {name: storage.settled_signature(self.prefix + name, now) or 0 for name in names}
