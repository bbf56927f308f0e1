"""`build --watch`: which saves matter, and a build for each."""

from __future__ import annotations

import gc
import importlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

from shadergen.builder import pipeline
from shadergen.builder.listener import Listener
from shadergen.diagnostics import BuildError, fault
from shadergen.inputs.discovery import discover, is_source
from shadergen.inputs.files import LISTING
from shadergen.inputs.routes import Routes, links_in
from shadergen.inputs.settings import load_settings
from shadergen.model.result import Result
from shadergen.workers.pool import Pool

_SETTINGS = ("shadergen.toml", "pyproject.toml")


def builds(flags: Mapping[str, Any]) -> Iterator[Callable[[], Result]]:
    """A build to run now, and one after each change, without end."""
    try:
        import watchfiles
    except ImportError:
        hint = "it is shadergen's extra `watch`: pip install watchfiles"
        raise fault("--watch needs the package watchfiles", hint=hint) from None

    with closing(Pool()) as pool, ExitStack() as afterwards:
        yield from _rounds(_WatchedProject(flags, pool, afterwards), watchfiles)


def _rounds(project: _WatchedProject, watchfiles: Any) -> Iterator[Callable[[], Result]]:
    modified = watchfiles.Change.modified
    while True:
        folders, due = project.survey(), True
        # The first round comes at once, by time-out, when the watcher is already listening.
        rounds = watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            step=10,
            rust_timeout=50,
            yield_on_timeout=True,
        )
        try:
            for changes in rounds:
                moved = {path for change, path in changes if change != modified}
                if due or any(project.concerns(path, path in moved) for _, path in changes):
                    due = False
                    gc.disable()  # collect while the author types, not while they wait
                    yield project.build
                    project.get_ready()
                    gc.enable()
                    gc.collect()
                    if project.survey() != folders:
                        break
                # A folder that was removed and made again may have its old inode, but no watcher.
                if not moved.isdisjoint(folders):
                    break
        except FileNotFoundError:  # a folder went before the watcher reached it
            if project.survey() == folders:
                raise


class _WatchedProject:
    def __init__(self, flags: Mapping[str, Any], pool: Pool, afterwards: ExitStack) -> None:
        self._flags = flags
        self._pool, self.afterwards = pool, afterwards
        self._has_built = False
        # Every path that a build has read or looked for, as the build spelled it.
        self._needed = {os.path.abspath(flags["config"])} if flags.get("config") else set()
        self._listed: list[str] = []  # the folders that discovery went through
        self._roots = {os.getcwd()}
        # These have no links in them, like the paths that the watcher reports.
        self._entries: set[str] = set()
        self._sources: set[str] = set()
        self._searched: set[str] = set()  # for the parents of profiles
        self._unwatched: set[str] = set()

    def build(self) -> Result:
        listener = Listener(read=self._needed.update)
        settings = load_settings(self._flags)
        if self._has_built:  # no other machine has what was just typed, or would be quicker
            settings = settings.on_one_machine()
        self._has_built = True
        return pipeline.run(
            settings, listener=listener, pool=self._pool, afterwards=self.afterwards
        )

    def get_ready(self) -> None:
        """Do now what the next build would have to wait for."""
        self.afterwards.close()
        importlib.import_module("shadergen.builder.making")
        self._pool.stand_by()

    def survey(self) -> dict[str, int]:
        """Find out what matters now. Gives the folders to watch, each with its inode."""
        with suppress(BuildError):  # the build reports it
            settings = load_settings(self._flags)
            self._roots.add(os.path.realpath(settings.root))
            self._needed.update(map(str, (*settings.sources, *settings.include_dirs)))
            self._needed.update([str(settings.file)] if settings.file else [])
            self._unwatched = set(map(os.path.realpath, (settings.output, settings.cache_dir)))
            self._listed = discover(settings).folders
        routes = Routes()
        paths = (*self._needed, *self._listed, *links_in(self._listed))
        self._sources = {routes.to(folder).end for folder in self._listed}
        self._searched = {os.path.realpath(p) for p in self._needed if p.endswith(LISTING)}
        self._entries = {entry for path in paths for entry in routes.to(path).entries}
        # The folders around the working folder are busy, and a build cannot outlive their move.
        self._entries -= set(routes.to(os.getcwd()).entries)
        return _inodes({*self._roots, *self._sources, *map(os.path.dirname, self._entries)})

    def concerns(self, path: str, moved: bool) -> bool:
        """`moved`: the entry came or went, and was not only written to."""
        folder, name = os.path.split(path)
        if not moved and os.path.isdir(path) and not os.path.islink(path):
            return path in self._sources  # some systems report each change inside a folder so
        if path in self._entries or (name.endswith(".json") and folder in self._searched):
            return True
        if path in self._unwatched or name.startswith(".") or name == "__pycache__":
            return False
        if folder in self._sources:
            return name in _SETTINGS or is_source(name) or _may_hold_sources(path)
        return folder in self._roots and (name in _SETTINGS or _may_hold_sources(path))


def _may_hold_sources(path: str) -> bool:
    dangling = os.path.islink(path) and not os.path.exists(path)
    return dangling or os.path.isdir(path)


def _inodes(folders: set[str]) -> dict[str, int]:
    inodes = {}
    for folder in folders:
        # A folder on the way to a file may allow passing through, but not watching.
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            with suppress(OSError):
                inodes[folder] = os.stat(folder).st_ino
    return inodes
