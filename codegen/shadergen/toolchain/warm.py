"""A compiler process that has built its symbol tables, and waits for sources.

Its command line names a long row of files, the slots, which do not exist yet. The first unused
slot is a named pipe, the gate, where the process waits. To hand it a batch, the slots behind the
gate are written as ordinary files, a new gate is put behind those, and the first source goes
through the old gate. When the process reaches the new gate, the batch is finished.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence
from contextlib import suppress

from shadergen.model.jobs import Flags
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.processes import Processes, remove_file, write_file

_SLOTS = 2000
_FIRST = "first.glsl"
_FIRST_TEXT = b"#version 450\nvoid main() {}\n"  # the tables are built for each #version


def _slot(number: int) -> str:
    return f"slot-{number}.glsl"


class WarmCompiler:
    def __init__(self, compiler: Compiler, flags: Flags, processes: Processes) -> None:
        self.flags = flags
        self.folder = processes.new_folder()
        self._processes = processes
        self._log = self.folder / "log"
        self._heard = 0  # how much of the log has been read
        self._gate = 0
        self._pipe: int | None = None  # our end of the gate, once the process is there
        write_file(self.folder, _FIRST, _FIRST_TEXT)
        arguments = compiler.driver.arguments(flags, [_FIRST, *map(_slot, range(_SLOTS))])
        self._process = processes.start([compiler.path, *arguments], self.folder, self._log)
        try:
            # Only now: at a gate, a process that the watchdog does not know would wait for ever.
            os.mkfifo(self.folder / _slot(self._gate))
        except OSError:
            self.end()
            raise

    @property
    def room(self) -> int:
        """How many more sources it can take."""
        return _SLOTS - 1 - self._gate

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def is_at_gate(self) -> bool:
        if self._pipe is None:
            try:
                self._pipe = os.open(self.folder / _slot(self._gate), os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                if error.errno != errno.ENXIO:  # which says that nobody reads yet
                    raise
        return self._pipe is not None

    def feed(self, sources: Sequence[bytes]) -> list[str]:
        """Gives the names that the sources have now. The process must be at the gate."""
        assert self._pipe is not None
        self.take_log()
        names = [_slot(self._gate + index) for index in range(len(sources))]
        for name, source in zip(names[1:], sources[1:], strict=True):
            write_file(self.folder, name, source)
        self._gate += len(sources)
        os.mkfifo(self.folder / _slot(self._gate))
        pipe, self._pipe = self._pipe, None
        os.set_blocking(pipe, True)
        with suppress(BrokenPipeError), open(pipe, "wb") as gate:  # `is_alive` tells of that
            gate.write(sources[0])
        return names

    def has_spoken(self) -> bool:
        return os.path.getsize(self._log) > self._heard

    def take_log(self) -> str:
        """What it has said since the last call."""
        if not self.has_spoken():
            return ""
        with open(self._log, "rb") as file:
            file.seek(self._heard)
            said = file.read()
        self._heard += len(said)
        return said.decode("utf-8", "replace")

    def end(self) -> None:
        self._processes.end(self._process)
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None
        with suppress(OSError):
            for name in os.listdir(self.folder):
                remove_file(self.folder, name)
            os.rmdir(self.folder)
