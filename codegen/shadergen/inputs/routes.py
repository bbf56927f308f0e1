"""The folder entries that decide where a path leads: its route.

A path comes to mean another file when any entry on its route is made, removed or replaced.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

_MOST_LINKS = 40  # as on Linux; it ends a circle of links


class Route(NamedTuple):
    """Each entry is given by a path that has no link and no `..` before its last part."""

    entries: tuple[str, ...]
    links: tuple[str, ...]  # those of the entries that are symbolic links
    end: str
    complete: bool  # if not, the route stops at `end`, which is missing


class Routes:
    """Traces absolute paths. It remembers what it saw, so use one for a moment only."""

    def __init__(self) -> None:
        self._known: dict[str, Route] = {}

    def to(self, path: str, depth: int = 0) -> Route:
        if path not in self._known:
            self._known[path] = self._trace(path, depth)
        return self._known[path]

    def _trace(self, path: str, depth: int) -> Route:
        folder, name = os.path.split(path)
        if folder == path:
            return Route((), (), path, True)
        before = self.to(folder, depth)
        if not before.complete or name in ("", os.curdir):
            return before
        if name == os.pardir:
            return before._replace(end=os.path.dirname(before.end))
        entry = os.path.join(before.end, name)
        entries = (*before.entries, entry)
        target = _link_target(entry) if depth < _MOST_LINKS else None
        if target is None:
            return Route(entries, before.links, entry, os.path.exists(entry))
        after = self.to(os.path.join(before.end, target), depth + 1)
        return after._replace(
            entries=tuple(dict.fromkeys([*entries, *after.entries])),
            links=tuple(dict.fromkeys([*before.links, entry, *after.links])),
        )


def _link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


def absolute(path: str | os.PathLike[str]) -> str:
    """With `..` as the system takes it, which leaves a link's target. Other links stay."""
    before, up, after = f"{path}/".rpartition("/../")
    if not up or os.path.realpath(before + up) == os.path.realpath(os.path.abspath(before + up)):
        return os.path.abspath(path)
    return os.path.normpath(os.path.join(os.path.realpath(before + up), after.lstrip("/")))


def links_in(folders: Iterable[str]) -> list[str]:
    """The links that discovery meets, with those that it skips as dangling or as repeats."""
    links = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            links += [e.path for e in entries if e.is_symlink() and not e.name.startswith(".")]
    return links
