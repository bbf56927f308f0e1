"""Shares out plain SPIR-V among a session's optimizers."""

from __future__ import annotations

import bisect
from collections.abc import Iterator

from shadergen.toolchain.optimizer import Optimizer, Request
from shadergen.toolchain.session import Session

_DEPTH = 3  # requests with each optimizer, so that it need not wait while the build is busy


class OptimizerQueue:
    def __init__(self, session: Session, seconds: int) -> None:
        self.waiting: list[Request] = []
        self.busy: list[Optimizer] = []
        self._session = session
        self._seconds = seconds
        self._failed: list[Request] = []

    def __bool__(self) -> bool:
        return bool(self.waiting or self.busy or self._failed)

    def add(self, request: Request) -> None:
        # The largest go first, so that no core is left alone with one at the end.
        bisect.insort(self.waiting, request, key=lambda each: len(each.plain))

    def fill(self, slots: int) -> None:
        while self.waiting and len(self.busy) < slots:
            optimizer = self._session.take_optimizer()
            if optimizer is None:
                self._failed.append(self.waiting.pop())
            else:
                self.busy.append(optimizer)
                optimizer.send(self.waiting.pop())
        for optimizer in self.busy[:slots]:
            while len(optimizer.pending) < _DEPTH and len(self.waiting) >= len(self.busy):
                optimizer.send(self.waiting.pop())

    def collect(self) -> Iterator[tuple[Request, bytes]]:
        """The answers so far. An empty one is a failure."""
        for optimizer in list(self.busy):
            yield from optimizer.collect(self._seconds)
            if optimizer.broken:
                self.busy.remove(optimizer)
                optimizer.end()
                self._failed += optimizer.pending
            elif not optimizer.pending:
                self.busy.remove(optimizer)
                self._session.keep_optimizer(optimizer)
        while self._failed:
            yield self._failed.pop(), b""

    def close(self) -> None:
        while self.busy:
            self.busy.pop().end()
