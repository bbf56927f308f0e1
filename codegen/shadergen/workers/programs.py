"""Runs programs, such as a compiler or a validator, in a temporary folder."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from shadergen.storage import write_file
from shadergen.workers.guard import Guard


class Exit(NamedTuple):
    status: int | None  # None if it passed its time limit
    output: str  # both streams


class Scratch:
    """A folder, and one program at a time. Neither outlives the block."""

    def __enter__(self) -> Scratch:
        self.folder = Path(tempfile.mkdtemp(prefix="shadergen-"))
        self.log, self.errors = self.folder / "log", self.folder / "errors"
        self._guard = Guard(str(self.folder))
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._guard.close()

    def write(self, name: str, data: bytes) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        write_file(self.folder / name, data)

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
        seconds: float | None,
        *,
        folder: str | Path = ".",
        progress: Callable[[], object] = lambda: None,
        env: Mapping[str, str] | None = None,
        apart: bool = False,
    ) -> Exit:
        """The time starts again whenever `progress` has changed. Raises OSError.

        Both streams go to `log`, unless stderr is kept `apart`, in `errors`.
        """
        with open(self.log, "wb") as file, open(self.errors, "wb") as errors:
            process = subprocess.Popen(
                command,
                cwd=self.folder / folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=errors if apart else file,
                start_new_session=True,
            )
        self._guard.watch(process.pid)
        try:
            with self._guard.limit(seconds, progress) as passed:
                process.wait()
        finally:
            self._guard.kill()  # a program that has ended may have left children
            process.wait()
        status = None if passed.is_set() else process.returncode
        return Exit(status, self.log.read_text("utf-8", "replace"))
