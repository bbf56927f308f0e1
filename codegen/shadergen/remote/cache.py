"""Entries by key, as one build finds them in the remote cache and puts them there."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, plural
from shadergen.model.jobs import Outcome
from shadergen.remote import formats
from shadergen.remote.connection import Connection
from shadergen.remote.requests import Answer, Extend, Read, Write
from shadergen.storage import digest, own_fingerprint

Found = Callable[[Outcome | None], None]

# An index keeps this many versions of its template, and more of a small one.
_VERSIONS = 16
_LEAST_ROOM = 2000


class Pack(NamedTuple):
    name: str
    shaders: int
    keys: Sequence[str]
    outcomes: Mapping[str, Outcome]  # none, if it is only to be listed


class RemoteCache:
    def __init__(self, connection: Connection, compiler_identity: str) -> None:
        self.connection = connection
        self.stored = 0  # shaders
        self._scope = f"{compiler_identity} {own_fingerprint()}"
        self._hints: dict[str, dict[str, list[str]]] = {}  # template → hint → packs, newest first
        self._arrived: dict[str, Outcome] = {}
        self._read: dict[str, set[str]] = {}  # the packs that were asked for → the keys they had
        self._waiters: dict[str, list[Callable[[], None]]] = {}  # by the path that is being read
        self._damaged: list[str] = []  # the template of each damaged file

    def look_up(self, template: str, key: str, found: Found) -> None:
        """`found` is called once, now or later."""
        again = partial(self.look_up, template, key, found)
        if key in self._arrived:
            found(self._arrived.pop(key))
        elif template not in self._hints:
            take = partial(self._take_index, template)
            self._after(template, self._index_path(template), take, again)
        elif name := self._pack_for(template, key):
            self._after(template, formats.pack_path(name), partial(self._take_pack, name), again)
        else:
            found(None)

    def has(self, pack: Pack) -> bool:
        """Whether this build has seen all of it there."""
        return self._read.get(pack.name, set()).issuperset(pack.keys)

    def had_damage(self, template: str) -> bool:
        return template in self._damaged

    def put(self, template: str, packs: Sequence[Pack], variants: int | None) -> None:
        """A build that does not know how many `variants` the template has evicts nothing."""
        if self.connection.lost:
            return
        for pack in packs:
            if pack.outcomes:
                write = Write(formats.pack_path(pack.name), formats.encode_pack(pack.outcomes))
                self.connection.ask(write, partial(self._written, pack))
        new = {pack.name: [formats.hint_of(key) for key in pack.keys] for pack in packs}
        entries = math.inf if variants is None else 2 * variants  # plain and optimized
        room = max(entries * _VERSIONS, _LEAST_ROOM)
        self.connection.ask(Extend(self._index_path(template), new, room))

    def warning(self) -> Diagnostic | None:
        """One for all that went wrong."""
        connection = self.connection
        problems = [f"had {plural(len(self._damaged), 'damaged file')}"] if self._damaged else []
        hint = "the build did without them; one that may write stores their shaders anew"
        if connection.problem:
            problems.append(connection.problem)
            hint = "the build went on without it; `shadergen doctor` tries it again"
            if connection.is_readable:
                hint = "if that is meant, give --remote-read-only"
        message = f"the remote cache {connection.name} {', and '.join(problems)}"
        return Diagnostic(message, hint=hint, severity="warning") if problems else None

    def _index_path(self, template: str) -> str:
        return formats.index_path(digest(f"{self._scope} {template}"))

    def _pack_for(self, template: str, key: str) -> str | None:
        """One that is on its way already, or else the newest that was not tried."""
        listed = self._hints[template].get(formats.hint_of(key), ())
        untried = [name for name in listed if name not in self._read]
        coming = [name for name in untried if formats.pack_path(name) in self._waiters]
        return next(iter(coming or untried), None)

    def _after(
        self,
        template: str,
        path: str,
        take: Callable[[bytes | None], None],
        waiter: Callable[[], None],
    ) -> None:
        if path in self._waiters:
            self._waiters[path].append(waiter)
            return

        def answered(answer: Answer) -> None:
            try:
                take(answer.data)
            except formats.Damaged:
                self._damaged.append(template)
                take(None)
            for each in self._waiters.pop(path):
                each()

        self._waiters[path] = [waiter]
        self.connection.ask(Read(path), answered)

    def _take_index(self, template: str, data: bytes | None) -> None:
        index = {} if data is None else formats.decode_index(data)
        packs_by_hint = self._hints[template] = {}
        for name, hints in index.items():
            for hint in hints:
                packs_by_hint.setdefault(hint, []).append(name)

    def _take_pack(self, name: str, data: bytes | None) -> None:
        outcomes = {} if data is None else formats.decode_pack(data)
        self._read[name] = set(outcomes)
        self._arrived.update(outcomes)

    def _written(self, pack: Pack, answer: Answer) -> None:
        if not answer.problem:
            self.stored += pack.shaders
