"""The remote cache, for many calls at once. Each product is a file of its own there."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from shadergen.diagnostics import BuildError
from shadergen.model.settings import Settings
from shadergen.store.remote import RemoteCache

_RETRY_SECONDS = 60  # after a fault


class SharedRemote:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.warning = ""
        self._remote: RemoteCache | None = None
        self._opened = -float(_RETRY_SECONDS)
        self._lock = threading.Lock()
        self._waiting: deque[tuple[str, tuple[Any, ...], Future[Any]]] = deque()

    def fetch(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = self._ask("read", [(_path(key),) for key in keys])
        return {key: entry for key, entry in zip(keys, found, strict=True) if entry}

    def add(self, key: str, entry: bytes) -> None:
        """It is there before the call ends, since a CI job may end with that."""
        if not self._settings.remote_read_only:
            self._ask("write", [(_path(key), entry)])

    def _ask(self, method: str, requests: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Whoever gets the lock also asks for those who came to wait meanwhile."""
        own = [(method, request, Future[Any]()) for request in requests]
        self._waiting.extend(own)
        with self._lock:
            if not own[-1][2].done():
                self._serve([self._waiting.popleft() for _ in range(len(self._waiting))])
        return [future.result() if future.done() else None for _, _, future in own]

    def _serve(self, batch: Sequence[tuple[str, tuple[Any, ...], Future[Any]]]) -> None:
        if (self.warning or not self._remote) and time.monotonic() > self._opened + _RETRY_SECONDS:
            if self._remote:
                self._remote.close()
            self._remote, self._opened = None, time.monotonic()
        elif not self._remote:
            return
        try:
            remote = self._remote = self._remote or RemoteCache(self._settings)
            for method in ("read", "write"):
                some = [each for each in batch if each[0] == method]
                results = remote.ask(method, [request for _, request, _ in some])
                for (_, _, future), result in zip(some, results, strict=True):
                    future.set_result(result)
            self.warning = remote.problem and f"the remote cache {remote.name} {remote.problem}"
        except BuildError as error:
            self._remote, self.warning = None, error.diagnostics[0].message


def _path(key: str) -> str:
    return f"calls/{key.rpartition('/')[2]}"
