"""The results of one build's compiling and optimizing, by key. Each is made at most once."""

from __future__ import annotations

from shadergen.cache.store import Store
from shadergen.model.jobs import Outcome
from shadergen.storage import digest
from shadergen.toolchain.pool import Done


class Results:
    def __init__(self, store: Store, force: bool) -> None:
        self.missed: set[str] = set()  # the keys that the cache did not have
        self._store, self._force = store, force
        self._outcomes: dict[str, Outcome] = {}
        self._waiters: dict[str, list[Done]] = {}

    def claim(self, key: str) -> bool:
        """Whether the caller must have it made, because neither the cache nor another has it."""
        if key in self._outcomes or key in self.missed:
            return False
        if not self._force and (stored := self._store.get(key)):
            self._outcomes[key] = stored
            return False
        self.missed.add(key)
        return True

    def settle(self, key: str, outcome: Outcome) -> None:
        self._outcomes[key] = outcome = outcome._replace(digest=digest(outcome.spirv or b""))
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
