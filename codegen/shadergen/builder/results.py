"""The results of one build's compiling and optimizing, by key. Each is made at most once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from shadergen.cache.store import Store
from shadergen.model.jobs import Outcome
from shadergen.storage import digest
from shadergen.toolchain.pool import Done

if TYPE_CHECKING:
    from shadergen.remote.cache import RemoteCache


class Results:
    def __init__(self, store: Store, force: bool, remote: RemoteCache | None = None) -> None:
        self.missed: set[str] = set()  # the keys that no cache had
        self.fetched: set[str] = set()  # those that the remote cache gave
        self._store, self._force, self._remote = store, force, remote
        self._requested: set[str] = set()
        self._outcomes: dict[str, Outcome] = {}
        self._waiters: dict[str, list[Done]] = {}

    def request(self, key: str, make: Callable[[], None], template: str = "") -> None:
        """`make` is called, now or later, unless a cache has the key or it was requested before.

        The remote cache is asked only for what belongs to a template.
        """
        if key in self._requested:
            return
        self._requested.add(key)
        if self._force:
            self._looked_up(key, make, None)
        elif stored := self._store.get(key):
            self._outcomes[key] = stored
        elif self._remote and template:
            self._remote.look_up(template, key, partial(self._looked_up, key, make))
        else:
            self._looked_up(key, make, None)

    def _looked_up(self, key: str, make: Callable[[], None], outcome: Outcome | None) -> None:
        if outcome:
            self.fetched.add(key)
            self._keep(key, outcome)
        else:
            self.missed.add(key)
            make()

    def settle(self, key: str, outcome: Outcome) -> None:
        self._keep(key, outcome._replace(digest=digest(outcome.spirv or b"")))

    def _keep(self, key: str, outcome: Outcome) -> None:
        self._outcomes[key] = outcome
        self._store.put(key, outcome)
        for waiter in self._waiters.pop(key, ()):
            waiter(outcome)

    def when_settled(self, key: str, waiter: Done) -> None:
        if key in self._outcomes:
            waiter(self._outcomes[key])
        else:
            self._waiters.setdefault(key, []).append(waiter)

    def get(self, key: str) -> Outcome:
        """An outcome is missing only after the pool gave up, which it does with errors."""
        return self._outcomes.get(key) or Outcome(None, interrupted=True)
