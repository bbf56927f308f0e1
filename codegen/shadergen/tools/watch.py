"""`build --watch`: which saves matter, and a build for each."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from shadergen import pipeline
from shadergen.diagnostics import BuildError, fault
from shadergen.inputs.discovery import discover, is_source
from shadergen.inputs.settings import load_settings
from shadergen.model.result import BuildResult, Listener

_SETTINGS = ("shadergen.toml", "pyproject.toml")


def builds(flags: Mapping[str, Any]) -> Iterator[Callable[[], BuildResult]]:
    """A build to run now, and one after each change, without end."""
    try:
        import watchfiles
    except ImportError:
        hint = "it is shadergen's extra `watch`: pip install watchfiles"
        raise fault("--watch needs the package watchfiles", hint=hint) from None

    project, modified = _Project(flags), watchfiles.Change.modified
    while True:
        folders, due = project.folders(), True
        # The first round comes at once, by time-out, when the watcher is already listening.
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            step=15,
            rust_timeout=50,
            yield_on_timeout=True,
        ):
            if due or any(project.concerns(path) for _, path in changes):
                due = False
                gc.disable()  # collect while the author types, not while they wait
                yield project.build
                gc.enable()
                gc.collect()
                # A folder that was removed and made again needs a new watcher too.
                if project.folders() != folders or any(
                    path in folders and change != modified for change, path in changes
                ):
                    break


class _Project:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._read: set[str] = set()
        self._sources: set[str] = set()
        self._unwatched: list[str] = []
        self._roots = {os.getcwd()}
        self._primed = False

    def build(self) -> BuildResult:
        # The first build runs every stage, which fills the caches that make the next ones fast.
        lazy, self._primed = self._primed, True
        listener = Listener(read=self._read.update)
        return pipeline.run(load_settings(self._flags), lazy=lazy, listener=listener)

    def folders(self) -> set[str]:
        with suppress(BuildError):  # the build reports it
            settings = load_settings(self._flags)
            self._roots |= {str(settings.root), *(str(each.parent) for each in settings.sources)}
            self._read.update([str(settings.file)] if settings.file else [])
            self._unwatched = [str(settings.output), str(settings.cache_dir)]
            self._sources = {*discover(settings).folders, *map(str, settings.include_dirs)}
        # Saving through a link changes its target's folder.
        self._read |= {os.path.realpath(path) for path in self._read if os.path.islink(path)}
        wanted = {*self._roots, *self._sources, *set(map(os.path.dirname, self._read))}
        return {os.path.realpath(folder) for folder in wanted if os.path.isdir(folder)}

    def concerns(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if path in self._unwatched:
            return False
        if path in self._read or path in self._sources or name in _SETTINGS:
            return True
        in_sources = folder in set(map(os.path.realpath, self._sources))
        return (in_sources and is_source(name)) or (os.path.isdir(path) and name[:1] not in "._")
