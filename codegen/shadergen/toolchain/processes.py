"""Child processes and a scratch folder that do not outlive the build, even after `kill -9`."""

from __future__ import annotations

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


class Processes:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="shadergen-"))
        self._live: list[subprocess.Popen[bytes]] = []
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
        for process in list(self._live):
            self.end(process)
        if self._watchdog:
            self._watchdog.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(
        self, command: list[str], folder: Path, log: Path, with_stdout: bool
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
        self._live.append(process)
        self._tell_watchdog()
        return process

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """End a process with all that it started; a finished one may have left children."""
        with suppress(OSError):
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()
        process.wait()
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
