"""The remote cache, as one build reads it and adds to it. A fault of the remote is one warning."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from shadergen.diagnostics import Diagnostic, plural, without_credentials
from shadergen.model.settings import Settings
from shadergen.storage import digest, own_fingerprint
from shadergen.store import keys, packs
from shadergen.store.packs import Index, Pack
from shadergen.workers.sidecar import Extra, Sidecar
from shadergen.workers.worker import WorkerLost

T = TypeVar("T")

_EXTRA = Extra("remote", "fsspec", "fsspec s3fs", "a remote cache")
# An index keeps this many versions of its template, and more of a small one.
_VERSIONS = 16
_LEAST_ROOM = 2000


class Wanted(NamedTuple):
    template: str
    hints: Sequence[str]  # the better first
    keys: Sequence[str]  # any one of them will do


class NewPack(NamedTuple):
    name: str
    hints: list[str]
    shaders: int = 0
    data: bytes = b""  # none, if it is another shard's and only to be listed


class Addition(NamedTuple):
    template: str
    packs: list[NewPack]
    variants: int | None  # a build that does not know how many the template has evicts nothing


class LastUse(NamedTuple):
    """Kept in the local cache, for `doctor`."""

    fetched: int
    stored: int
    warning: str | None


def last_use_key(settings: Settings) -> str:
    return keys.record_key(without_credentials(settings.remote_cache))


class RemoteCache:
    def __init__(self, settings: Settings, tools: str = "") -> None:
        """It asks nothing of the remote yet."""
        url = settings.remote_cache
        self.name = without_credentials(url)
        self.entries: Pack = {}  # all that came
        self.damaged: list[str] = []  # the template of each damaged file
        self._scope = f"{tools} {own_fingerprint()}"
        self._problems: dict[str, str] = {}  # what went wrong → the first cause
        about = (url, settings.limits.network_seconds)
        here = url.startswith("memory://")
        self._sidecar = Sidecar(_EXTRA, "shadergen.store.transfer:RemoteClient", *about, here=here)

    def close(self) -> None:
        self._sidecar.close()

    @property
    def is_readable(self) -> bool:
        return self._problems.keys() <= {"cannot be written"}

    @property
    def problem(self) -> str:
        """The worst so far, to follow the remote's name."""
        return min((f"{what}: {cause}" for what, cause in self._problems.items()), default="")

    def ask(self, method: str, requests: Sequence[Sequence[Any]]) -> list[Any]:
        """Has `transfer.RemoteFiles` do them side by side. One that failed gives None."""
        results = [None] * len(requests)
        if requests and "was given up" not in self._problems:
            try:
                results, problems = self._sidecar.call("do", method, requests)
            except WorkerLost:
                problems = {"was given up": "its process ended"}
            self._problems = {**problems, **self._problems}
        return results

    def fetch(self, wanted: Sequence[Wanted]) -> None:
        """Reads the indexes, and then the newest packs that may have what is still missing."""
        paths = {self._index_path(each.template): each.template for each in wanted}
        listed: dict[tuple[str, str], list[str]] = {}  # template and hint → packs
        for template, index in self._read(paths, Index):
            for name, hints in index.items():
                for hint in hints:
                    listed.setdefault((template, hint), []).append(f"packs/{name}")
        tried: set[str] = set()
        while wanted:
            paths = {}
            for template, wanted_hints, _ in wanted:
                for hint in wanted_hints:
                    untried = [p for p in listed.get((template, hint), ()) if p not in tried]
                    if untried and paths.keys().isdisjoint(untried):
                        paths[untried[0]] = template
                    if untried:
                        break
            tried.update(paths)
            for _, pack in self._read(paths, Pack):
                self.entries.update(pack)
            wanted = [
                each for each in wanted if paths and self.entries.keys().isdisjoint(each.keys)
            ]

    def add(self, additions: Sequence[Addition]) -> int:
        """Gives how many shaders were stored."""
        new = [pack for each in additions for pack in each.packs if pack.data]
        written = self.ask("write", [(f"packs/{pack.name}", pack.data) for pack in new])
        # The files of one params entry share an index, and two writes of it would race.
        indexes: defaultdict[str, Index] = defaultdict(dict)
        hints: defaultdict[str, float] = defaultdict(float)
        for template, listed, variants in additions:
            indexes[template].update({pack.name: pack.hints for pack in listed})
            hints[template] += math.inf if variants is None else 2 * variants  # plain and optimized
        extensions = [
            (self._index_path(template), index, max(hints[template] * _VERSIONS, _LEAST_ROOM))
            for template, index in indexes.items()
        ]
        self.ask("extend", extensions if any(written) else [])
        return sum(pack.shaders for pack, done in zip(new, written, strict=True) if done)

    def warning(self) -> Diagnostic | None:
        problems = [f"had {plural(len(self.damaged), 'damaged file')}"] if self.damaged else []
        hint = "the build did without them; one that may write stores their shaders anew"
        if self.problem:
            problems.append(self.problem)
            hint = "the build went on without it; `shadergen doctor` tries it again"
            if self.is_readable:
                hint = "if that is meant, give --remote-read-only"
        message = f"the remote cache {self.name} {', and '.join(problems)}"
        return Diagnostic(message, hint=hint, severity="warning") if problems else None

    def _index_path(self, template: str) -> str:
        return f"indexes/{digest(f'{self._scope} {template}')}"

    def _read(self, templates: Mapping[str, str], kind: type[T]) -> list[tuple[str, T]]:
        """`templates` is by path. Gives the files that are there and whole."""
        found = []
        answers = self.ask("read", [(path,) for path in templates])
        for template, data in zip(templates.values(), answers, strict=True):
            if data is not None and (content := packs.decode(data, kind)) is not None:
                found.append((template, content))
            elif data is not None:
                self.damaged.append(template)
        return found
