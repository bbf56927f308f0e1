"""A child's time limit, and its clean end. Every process that a build starts has a guard."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Reads the child's process group until the pipe closes, which it does however we end.
_SHELL = """
while read -r line; do group=$line; done
[ -z "$group" ] || kill -9 "-$group"
[ -z "$0" ] || PATH=$PATH:/bin:/usr/bin rm -rf "$0"
"""
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
_WINDOWS_CRASHES = range(0xC0000000, 0xD0000000)


class Guard:
    """Ends a child with all that it started, and removes its folder, even after our `kill -9`."""

    if sys.platform == "win32":

        def __init__(self, folder: str = "") -> None:
            from shadergen.workers.windows import JobObject

            self._job = JobObject()

        def watch(self, pid: int) -> None:
            self._job.add(pid)

        def kill(self) -> None:
            self._job.terminate()

        def close(self) -> None:
            self._job.close()

    else:

        def __init__(self, folder: str = "") -> None:
            self._pid = 0
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SHELL, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )

        def watch(self, pid: int) -> None:
            """The child must lead a session of its own. It takes the place of the one before."""
            self._pid = pid
            assert self._shell.stdin
            with suppress(OSError, ValueError):
                self._shell.stdin.write(b"%d\n" % pid if pid else b"\n")

        def kill(self) -> None:
            if pid := self._pid:
                with suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)
                self.watch(0)

        def close(self) -> None:
            self.kill()
            self._shell.kill()
            self._shell.communicate()

    @contextmanager
    def limit(
        self, seconds: float | None, progress: Callable[[], object] = lambda: None
    ) -> Iterator[threading.Event]:
        """Kills the child once `progress` has given the same for this long, and sets the event."""
        done, passed = threading.Event(), threading.Event()

        def count_down(seconds: float, before: object) -> None:
            while not done.wait(min(seconds, threading.TIMEOUT_MAX)):
                now = progress()
                if now == before:
                    passed.set()
                    self.kill()
                    return
                before = now

        clock = threading.Thread(target=count_down, args=(seconds, progress()), daemon=True)
        if seconds is not None:
            clock.start()
        try:
            yield passed
        finally:
            done.set()
            if clock.is_alive():
                clock.join()


def is_crash(status: int) -> bool:
    return _signal_of(status) in _CRASHES or status in _WINDOWS_CRASHES


def cause_of_death(status: int) -> str:
    """A signal's name or an exception code of Windows; nothing for an exit of its own."""
    if status in _WINDOWS_CRASHES:
        return f"0x{status:08X}"
    return number.name if (number := _signal_of(status)) else ""


def _signal_of(status: int) -> signal.Signals | None:
    number = -status if status < 0 else status - 128  # a shell adds 128
    return next((each for each in signal.Signals if each == number), None)
