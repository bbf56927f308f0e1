"""Where an included file is looked for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Protocol

from shadergen.model.settings import Settings
from shadergen.model.variants import Variant


class Reader(Protocol):
    def read(self, path: str) -> str: ...
    def find(self, candidate: str) -> str | None: ...


class Search:
    def __init__(self, files: Reader, settings: Settings, headers: Sequence[str]) -> None:
        self.read = files.read
        self.header_names = [os.path.basename(path) for path in headers]
        self.generated: dict[str, Variant] = {}  # a header made by params, under a made-up path
        self._files = files
        self._roots = [str(root) for root in (*settings.sources, *settings.include_dirs)]
        self._real_roots = [os.path.join(os.path.realpath(root), "") for root in self._roots]
        self._by_name: dict[str, list[str]] = {}
        for path in headers if settings.imitating else ():
            self._by_name.setdefault(os.path.basename(path), []).append(path)
        self._found: dict[tuple[str, str], str | None] = {}
        self.ambiguous: dict[str, list[str]] = {}  # bare names that were used, and fit several

    def offer(self, header: Variant) -> None:
        folder, file = os.path.split(header.template.path)
        path = os.path.join(folder, header.name + os.path.splitext(file)[1])
        self.generated[path] = header
        self._by_name[os.path.basename(path)] = [path]

    def find(self, name: str, includer: str) -> str | None:
        if (name, includer) not in self._found:
            self._found[name, includer] = self._search(name, includer)
        return self._found[name, includer]

    def _search(self, name: str, includer: str) -> str | None:
        for folder in (os.path.dirname(includer), *self._roots):
            if found := self._files.find(os.path.join(folder, name.replace("\\", "/"))):
                return found
        named = self._by_name.get(name, [])
        if len(named) > 1:
            self.ambiguous[name] = named
        return named[-1] if named else None

    def label(self, path: str) -> str:
        """A name for a file that is the same in every checkout."""
        for index, root in enumerate(self._real_roots):
            if path.startswith(root):
                relative = path.removeprefix(root).replace(os.sep, "/")
                return f"{relative} (folder {index + 1})" if index else relative
        try:
            return os.path.relpath(path, self._real_roots[0]).replace(os.sep, "/")
        except ValueError:  # on another drive
            return path
