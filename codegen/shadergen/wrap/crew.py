"""The server's workers: as many at a time as `jobs`, each for one compiler."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from shadergen.model.settings import Settings
from shadergen.toolchain.find import Compiler
from shadergen.workers.worker import Worker
from shadergen.wrap.making import ProductMaker

_IDLE_SECONDS = 60
_MOST_CALLS = 2000  # for one worker, whose heap only grows


class _Idler(NamedTuple):
    worker: Worker
    compiler: Compiler
    calls: int
    since: float


class Crew:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = threading.Semaphore(settings.jobs)
        self._lock = threading.Lock()
        self._idle: list[_Idler] = []  # the longest idle first

    @contextmanager
    def worker(self, compiler: Compiler) -> Iterator[Worker]:
        with self._places:
            with self._lock:
                found = [each for each in self._idle if each.compiler == compiler][-1:]
                self._idle = [each for each in self._idle if each not in found]
            worker, _, calls, _ = next(iter(found), None) or _Idler(
                Worker(ProductMaker, compiler, self._settings, quiet=True), compiler, 0, 0
            )
            try:
                yield worker
            finally:
                if calls % _MOST_CALLS == _MOST_CALLS - 1:
                    worker.close()  # its next call starts it anew
                with self._lock:
                    self._idle.append(_Idler(worker, compiler, calls + 1, time.monotonic()))

    def dismiss_idle(self) -> None:
        """Those that have had no call for a while, and those beyond `jobs`."""
        with self._lock:
            recent = [each for each in self._idle if each.since > time.monotonic() - _IDLE_SECONDS]
            kept = recent[-self._settings.jobs :]
            gone, self._idle = [each for each in self._idle if each not in kept], kept
        for each in gone:
            each.worker.close()
