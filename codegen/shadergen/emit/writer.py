"""The one writer of an output folder.

All new content is written aside first, so a full disk changes nothing. The files through which
a reader enters, the manifest and the main C++ source, are taken away while the rest is swapped:
after a `kill -9` the folder is either one whole build or visibly incomplete.
"""

from __future__ import annotations

import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from shadergen.diagnostics import BuildError, Diagnostic, Location, display, fault, some
from shadergen.model.settings import Settings
from shadergen.storage import OWNED_LIST, read_or_none, seal, unseal, write_if_changed

_LOCK = ".shadergen-lock"
_STAGING = ".shadergen-staging"


class Output:
    def __init__(self, settings: Settings, remembered: Iterable[str] = ()) -> None:
        self._folder = settings.output
        self._prefix = os.path.join(settings.output, "")
        self._remembered = remembered
        self._entrances = (
            ["spv.cpp"] if settings.drop_in else [f"{settings.name}.cpp", "manifest.json"]
        )
        inner = [""] if settings.drop_in else ["", "glsl", "spv", settings.name]
        written = {os.path.realpath(settings.output / name) for name in inner}
        for source in (each for each in settings.sources if os.path.realpath(each) in written):
            message = f"the build would write into its source folder {display(source)}"
            raise fault(message, hint="choose another output folder with -o")

    def _owned(self) -> set[str]:
        listed = unseal(read_or_none(self._folder / OWNED_LIST))
        names = self._remembered if listed is None else listed.decode(errors="replace").split("\n")
        inside = (
            name for name in names if {"", ".."}.isdisjoint(name.replace("\\", "/").split("/"))
        )
        return {name for name in inside if ":" not in name} - {OWNED_LIST}

    def _differences(self, files: Mapping[str, bytes]) -> tuple[list[str], list[str]]:
        """The files to write, and the stale ones to remove."""
        stale = sorted(n for n in self._owned() - files.keys() if os.path.isfile(self._prefix + n))
        folded = {name.lower() for name in stale}  # where case is ignored, these are one file
        changed = [
            name
            for name, data in files.items()
            if name.lower() in folded or read_or_none(self._prefix + name) != data
        ]
        return changed, stale

    def require_current(
        self, files: Mapping[str, bytes], diagnostics: Iterable[Diagnostic]
    ) -> None:
        changed, stale = self._differences(files)
        if changed or stale:
            groups = (("missing or different", changed), ("no longer built", stale))
            notes = tuple(f"{what}: {some(names)}" for what, names in groups if names)
            message = f"{display(self._folder)} is out of date"
            raise BuildError(
                *diagnostics, Diagnostic(message, None, "run `shadergen build`", notes)
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / _LOCK):
                yield
        except OSError as error:
            message = f"cannot write the output: {error.strerror or error}"
            raise fault(message, Location(str(self._folder))) from None

    def write(self, files: Mapping[str, bytes], others: Mapping[str, bytes]) -> tuple[str, ...]:
        """`others` lie outside the folder. Gives the names that were written or removed."""
        changed, stale = self._differences(files)
        staging = self._folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staged = self._stage({name: files[name] for name in changed}, staging)
            for path, data in others.items():
                try:
                    write_if_changed(path, data)
                except OSError as error:
                    raise fault(f"cannot write it: {error.strerror}", Location(path)) from None
            final = _listing(files)
            if changed or stale:
                # Listed before they exist, so that the next build knows all that this one left.
                write_if_changed(self._folder / OWNED_LIST, _listing([*files, *stale]))
                with _uninterrupted():
                    self._swap(staged, stale, staging)
            with suppress(OSError):  # the longer list serves as well
                write_if_changed(self._folder / OWNED_LIST, final)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return (*changed, *stale)

    def _stage(self, files: Mapping[str, bytes], staging: Path) -> dict[str, str]:
        staging.mkdir()
        for folder in {os.path.dirname(name) for name in files}:
            (self._folder / folder).mkdir(parents=True, exist_ok=True)
            if not os.access(self._folder / folder, os.W_OK):
                raise fault("cannot write to this folder", Location(self._prefix + folder))
        staged = {name: f"{staging}/{index}" for index, name in enumerate(files)}
        for name, path in staged.items():
            if os.path.isdir(self._prefix + name):
                raise fault(
                    "a folder stands where an output belongs", Location(self._prefix + name)
                )
            with open(path, "wb") as file:
                file.write(files[name])
        return staged

    def _swap(self, staged: dict[str, str], stale: list[str], staging: Path) -> None:
        entrances = {}
        for name in reversed(self._entrances):  # the manifest leaves first and returns last
            aside = f"{staging}/{name}"
            with suppress(FileNotFoundError):
                os.replace(self._prefix + name, aside)
            entrances[name] = staged.pop(name, aside)  # an unchanged one keeps its time stamp
        self._remove(sorted(stale, key=lambda name: not name.endswith(".cpp")))
        for name, path in (*staged.items(), *reversed(entrances.items())):
            if stale:
                os.makedirs(os.path.dirname(self._prefix + name), exist_ok=True)
            os.replace(path, self._prefix + name)

    def _remove(self, names: Iterable[str]) -> None:
        folders = set()
        for path in (self._folder / name for name in names):
            path.unlink(missing_ok=True)
            if path.suffix == ".py":  # else the remains of a package would still import
                shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
            folders.add(path.parent)
        for folder in sorted(folders - {self._folder}, reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def clean(self) -> int:
        """Remove the build's own files, and give their number."""
        names = [name for name in self._owned() if os.path.isfile(self._prefix + name)]
        if names:
            with self.locked():
                self._remove(sorted(names, key=lambda name: name not in self._entrances))
                self._remove([OWNED_LIST])
                shutil.rmtree(self._folder / _STAGING, ignore_errors=True)
            (self._folder / _LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                self._folder.rmdir()
        return len(names)


def _listing(names: Iterable[str]) -> bytes:
    return seal("\n".join(["", *sorted(names), ""]).encode())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and a polite kill back until the block is done."""
    held: list[int] = []
    previous = {}
    with suppress(ValueError):  # only the main thread gets signals
        for number in (signal.SIGINT, signal.SIGTERM):
            previous[number] = signal.signal(number, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
