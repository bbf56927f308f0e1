"""Child processes and a scratch folder that do not outlive the build, even after `kill -9`."""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

# Reads the list of live process groups until the pipe closes, which it does however we end.
_WATCHDOG = """
while read -r line; do groups=$line; done
for group in $groups; do kill -9 "-$group"; done
PATH=$PATH:/bin:/usr/bin rm -rf "$0"
"""


def write_file(folder: Path, name: str, data: bytes) -> None:
    with open(f"{folder}/{name}", "wb") as file:
        file.write(data)


def remove_file(folder: Path, name: str) -> None:
    with suppress(OSError):
        os.unlink(f"{folder}/{name}")


class Processes:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="shadergen-"))
        self._live: list[subprocess.Popen[bytes]] = []
        self._numbers = itertools.count()
        self._watchdog = None
        if os.name == "posix":
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )

    def __enter__(self) -> Processes:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for process in list(self._live):
            self.end(process)
        shutil.rmtree(self.folder, ignore_errors=True)
        if self._watchdog:
            self._watchdog.kill()  # it has nothing left to do
            self._watchdog.communicate()

    def new_folder(self) -> Path:
        folder = self.folder / str(next(self._numbers))
        folder.mkdir()
        return folder

    def start(
        self, command: list[str], folder: Path, log: Path, with_stdout: bool = False
    ) -> subprocess.Popen[bytes]:
        with open(log, "wb") as file:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=file if with_stdout else subprocess.DEVNULL,
                stderr=file,
                start_new_session=True,
            )
        return self._watch(process)

    def start_piped(self, command: list[str]) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        return self._watch(process)

    def _watch(self, process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
        self._live.append(process)
        self._tell_watchdog()
        return process

    def kill_all(self) -> None:
        """Does not wait for them."""
        for process in self._live:
            _kill(process)

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """End a process with all that it started; a finished one may have left children."""
        if process not in self._live:
            return
        _kill(process)
        process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            pipe.close()
        self._live.remove(process)
        self._tell_watchdog()

    def output(self, command: list[str], seconds: float) -> str:
        """What a short command prints; nothing if it cannot run or does not end in time."""
        log = self.folder / "output"
        try:
            self.start(command, self.folder, log, with_stdout=True).wait(seconds)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return log.read_text(errors="replace")

    def _tell_watchdog(self) -> None:
        if self._watchdog and self._watchdog.stdin:
            with suppress(OSError):
                groups = " ".join(str(process.pid) for process in self._live)
                self._watchdog.stdin.write(f"{groups}\n".encode())


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
