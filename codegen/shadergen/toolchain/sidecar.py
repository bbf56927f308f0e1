"""A part of shadergen that talks to the network, and runs beside the build.

It is a process of its own. So its slow imports and its requests use another core, it can be ended
whatever it waits for, and nothing that its libraries log, a credential least of all, is shown.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from shadergen.diagnostics import fault
from shadergen.toolchain.causes import cause_of

_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as s; s.main(sys.argv[1])"
_LONGEST_WAIT = 3600
_COLLECT_AFTER = 200_000  # new objects; the usual 700 makes the imports slower


class Failure(NamedTuple):
    """The sidecar's last answer."""

    cause: str
    remedy: str = ""  # given if the set-up is at fault, and not the network

    def raise_if_set_up_wrongly(self, what: str) -> None:
        """Such a fault will not pass, so it is an error. Any other is only a warning."""
        if self.remedy:
            raise fault(f"cannot use {what}: {self.cause}", hint=self.remedy)


class Extra(NamedTuple):
    """An optional part of shadergen, and the package that a sidecar imports for it."""

    name: str
    package: str
    requirements: str  # for pip

    def require(self, needed_by: str) -> None:
        if not find_spec(self.package):
            hint = (
                f"it is a part of shadergen's extra `{self.name}`: pip install {self.requirements}"
            )
            raise fault(f"{needed_by} needs the package {self.package}", hint=hint)

    @property
    def is_imported(self) -> bool:
        return self.package in sys.modules


class Sidecar:
    """Runs a module's `serve(requests, answer)`, which returns at the request None."""

    def __init__(self, module: str, in_a_thread: bool) -> None:
        """A thread sees how the calling program has configured the module's libraries."""
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._process = None
        if in_a_thread:
            start_thread(_serve, module, self._requests, self._answers)
            return
        self._process = process = subprocess.Popen(
            [sys.executable, "-c", _START, module, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        start_thread(_write_all, self._requests, process.stdin)
        start_thread(_read_all, process.stdout, self._answers, Failure("its process ended"))

    def send(self, request: object) -> None:
        self._requests.put(request)

    def answers(self, seconds: float = 0) -> list[Any]:
        """All that have come. It waits this long for the first."""
        found = []
        with suppress(Empty):
            found.append(self._answers.get(timeout=min(seconds, _LONGEST_WAIT)))
            while True:
                found.append(self._answers.get_nowait())
        return found

    def close(self) -> None:
        self._requests.put(None)
        if self._process:
            self._process.kill()
            self._process.wait()


def start_thread(function: Callable[..., object], *arguments: object) -> None:
    """One that Python does not wait for when it ends."""
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _write_all(messages: SimpleQueue[Any], pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:
        while (message := messages.get()) is not None:
            pickle.dump(message, pipe)
            pipe.flush()


def _read_all(pipe: IO[bytes], messages: SimpleQueue[Any], last: object) -> None:
    with suppress(Exception), pipe:  # a pickle that breaks off can raise anything
        while True:
            messages.put(pickle.load(pipe))
    messages.put(last)


def _serve(module: str, requests: SimpleQueue[Any], answers: SimpleQueue[Any]) -> None:
    try:
        importlib.import_module(module).serve(requests, answers.put)
    except Exception as error:
        answers.put(Failure(cause_of(error)))


def main(module: str) -> None:
    """The process ends when its input does, and so also if the build is killed."""
    gc.set_threshold(_COLLECT_AFTER)
    requests: SimpleQueue[Any] = SimpleQueue()
    answers: SimpleQueue[Any] = SimpleQueue()
    start_thread(_write_all, answers, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # what a library prints must not get among the answers
    start_thread(_serve, module, requests, answers)
    _read_all(os.fdopen(os.dup(0), "rb"), requests, None)
    os._exit(0)
