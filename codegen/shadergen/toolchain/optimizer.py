"""A process that runs the compiler's own optimizer on plain SPIR-V, which spares a second parse.

The library can crash or hang, so the build never loads it itself.
"""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from shadergen.model.jobs import Flags
from shadergen.toolchain.processes import Processes

# The values of SPIRV-Tools' `spv_target_env`.
TARGETS = {"vulkan1.0": 1, "vulkan1.1": 18, "vulkan1.2": 23, "vulkan1.3": 25, "vulkan1.4": 26}
_LEVELS = {"performance": "-O", "size": "-Os"}
_WORKER = os.path.join(os.path.dirname(__file__), "optimizer_worker.py")


class Request(NamedTuple):
    key: str
    flags: Flags
    plain: bytes


def _passes(flags: Flags) -> str:
    return _LEVELS[flags.optimize] if flags.debug else f"--strip-debug {_LEVELS[flags.optimize]}"


class Optimizer:
    def __init__(self, library: str, processes: Processes) -> None:
        self.pending: deque[Request] = deque()
        self.broken = False  # it died or stalled, on the first pending request
        self._processes = processes
        self._process = processes.start_piped([sys.executable, "-I", "-S", _WORKER, library])
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin.fileno()
        self._answers = self._process.stdout.fileno()
        os.set_blocking(self._requests, False)
        os.set_blocking(self._answers, False)
        self._unsent = bytearray()
        self._received = bytearray()
        self._busy_since = 0.0

    def fileno(self) -> int:
        """Becomes readable when there is an answer."""
        return self._answers

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: Request) -> None:
        if not self.pending:
            self._busy_since = time.monotonic()
        self.pending.append(request)
        flags = request.flags
        head = f"{TARGETS[flags.target_env]} {len(request.plain)} {_passes(flags)}\n"
        self._unsent += head.encode() + request.plain
        self._write()

    def collect(self, seconds: int) -> Iterator[tuple[Request, bytes]]:
        """The answers so far. An empty one is a failure."""
        self._write()
        with suppress(BlockingIOError):
            while data := os.read(self._answers, 1 << 16):
                self._received += data
            self.broken = True
        while (answer := self._next_answer()) is not None:
            self._busy_since = time.monotonic()
            yield self.pending.popleft(), answer
        if self.pending and time.monotonic() > self._busy_since + seconds:
            self.broken = True

    def _write(self) -> None:
        if self._unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                del self._unsent[: os.write(self._requests, self._unsent)]

    def _next_answer(self) -> bytes | None:
        head, newline, rest = self._received.partition(b"\n")
        if newline and not head.isdigit():
            self.broken = True
        if self.broken or not newline or len(rest) < int(head):
            return None
        size = int(head)
        self._received = rest[size:]
        return bytes(rest[:size])

    def end(self) -> None:
        self._processes.end(self._process)
