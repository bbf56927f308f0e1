"""A worker that talks to the network, through a library of one of shadergen's extras.

Its slow imports use another core, it can be ended whatever it waits for, and nothing that the
library logs, a credential least of all, is shown. Only a program that has imported the library
itself, and so may have configured it, has the calls made in its own process.
"""

from __future__ import annotations

import gc
import sys
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, NamedTuple

from shadergen.diagnostics import fault
from shadergen.workers.worker import Worker


class Extra(NamedTuple):
    name: str
    package: str
    requirements: str  # for pip
    needed_by: str


class Sidecar:
    """Holds a `client(*arguments)`, named as module:Class, whose methods bound their own time."""

    def __init__(self, extra: Extra, client: str, *arguments: Any, here: bool = False) -> None:
        if not find_spec(extra.package):
            hint = f"it is a part of shadergen's extra `{extra.name}`: pip install "
            message = f"{extra.needed_by} needs the package {extra.package}"
            raise fault(message, hint=hint + extra.requirements)
        self._worker = self._client = None
        if here or extra.package in sys.modules:
            self._client = resolve_name(client)(*arguments)
        else:
            self._worker = Worker(_set_up, client, arguments, quiet=True)
            self._worker.start()

    def call(self, method: str, *arguments: Any) -> Any:
        """Raises WorkerLost."""
        if self._worker:
            return self._worker.run(_call, method, arguments)
        return _call(self._client, method, arguments)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def _set_up(client: str, arguments: tuple[Any, ...]) -> Any:
    gc.set_threshold(200_000)  # the usual 700 makes the imports slower
    return resolve_name(client)(*arguments)


def _call(client: Any, method: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(client, method)(*arguments)
