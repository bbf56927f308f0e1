"""The one writer of an output folder.

All new content is written aside first, so a full disk changes nothing. The files through which
a reader enters, the manifest and the main C++ source, are taken away while the rest is swapped:
after a `kill -9` the folder is either one whole build or visibly incomplete.
"""

from __future__ import annotations

import itertools
import os
import shutil
import signal
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic, Location, display, fault, some
from shadergen.emit import pieces
from shadergen.emit.folder import Folder
from shadergen.emit.ownership import SELF_EVIDENT, Ownership, lines_of, listing
from shadergen.emit.pieces import Content, Layout
from shadergen.model.names import CORE_FOLDER, KEPT, LOCK, OWNED_LIST, STAGING, Names
from shadergen.model.settings import Settings
from shadergen.storage import digest, read_or_none, write_atomically, write_if_changed, write_named

_MOST_HELD = 8


class Outputs(NamedTuple):
    """All the files of a build."""

    contents: Mapping[str, Content]  # but for those that are known to be right already
    proofs: Mapping[str, str]  # of every file, for the folder's list
    same_names: bool  # as in the list that the cache remembers


def proof_of(name: str, content: Content) -> str:
    """For a file of an output format. All but the copied modules say that they are generated."""
    if f"/{CORE_FOLDER}/" in name:
        return digest(b"".join(part for part in content if isinstance(part, bytes)))
    return SELF_EVIDENT


class Writer:
    def __init__(self, settings: Settings, folder: Folder, remembered: str) -> None:
        """`remembered` is the cache's copy of the folder's list."""
        self.notes: list[Diagnostic] = []
        self._held: list[int] = []
        self.layouts: defaultdict[str, Layout] = defaultdict(dict)  # of the files that it was given
        self._settings = settings
        self._place = folder
        self._folder = folder.path
        self._prefix = folder.prefix
        self._remembered = remembered
        self._entrances = Names.of(settings).entrances

    def _differences(self, outputs: Outputs, owner: Ownership) -> tuple[list[str], dict[str, str]]:
        """The files to write, and the stale ones to remove, with their proofs."""
        left = (
            []
            if outputs.same_names and owner.is_as_remembered
            else owner.candidates(outputs.proofs)
        )
        stale = {name: proof for name in left if (proof := owner.proof(name))}
        folded = {name.lower() for name in stale}  # where case is ignored, these are one file
        changed = [
            name
            for name, content in outputs.contents.items()
            if name.lower() in folded
            or not pieces.holds(self._prefix + name, content, self.layouts[name])
        ]
        return changed, stale

    def require_current(self, outputs: Outputs) -> None:
        changed, stale = self._differences(outputs, Ownership(self._settings, self._remembered))
        if changed or stale:
            groups = (("missing or different", changed), ("no longer built", stale))
            notes = tuple(f"{what}: {some(names)}" for what, names in groups if names)
            message = f"{display(self._folder)} is out of date"
            raise BuildError(Diagnostic(message, None, "run `shadergen build`", notes))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._place.lock()
            yield
        except OSError as error:
            message = f"cannot write the output: {error.strerror or error}"
            own = not error.filename or STAGING in str(error.filename)
            raise fault(message, Location(str(self._folder if own else error.filename))) from None
        finally:
            if self._place.is_locked:
                shutil.rmtree(self._folder / STAGING, ignore_errors=True)

    def write(self, outputs: Outputs, others: Mapping[str, bytes]) -> tuple[tuple[str, ...], str]:
        """`others` lie outside the folder. Gives the names written or removed, and the new list."""
        with self._writing():
            owner = Ownership(self._settings, self._remembered)
            changed, stale = self._differences(outputs, owner)
            replaced, altered = self._sort_out(changed, stale, owner)
            staged = self._stage({name: outputs.contents[name] for name in changed})
            write_others(others)
            self._hold(name for name in changed if outputs.proofs[name] == SELF_EVIDENT)
            for name in altered:
                self._keep(name)
            final = listing(outputs.proofs)
            if changed or stale:
                # Old and new are both listed, so that the next build knows all that this one left.
                both = final + lines_of({**replaced, **stale})
                write_if_changed(self._folder / OWNED_LIST, both.encode())
                with _uninterrupted():
                    self._swap(staged, list(stale))
            with suppress(OSError):  # the longer list serves as well
                write_if_changed(self._folder / OWNED_LIST, final.encode())
        return (*changed, *stale), final

    def _hold(self, names: Iterable[str]) -> None:
        """Freeing a large file is slow, so it is put off by keeping the file open."""
        for name in itertools.islice(names, _MOST_HELD) if os.name == "posix" else ():
            with suppress(OSError):
                self._held.append(os.open(self._prefix + name, os.O_RDONLY | os.O_NONBLOCK))

    def let_go(self) -> None:
        """Of the files that `write` replaced."""
        while self._held:
            os.close(self._held.pop())

    def _sort_out(
        self, changed: Iterable[str], stale: Iterable[str], owner: Ownership
    ) -> tuple[dict[str, str], list[str]]:
        """Of the files in the way: ours, with their proofs, and ours that someone has altered.

        Any other stops the build.
        """
        ours, altered = {}, []
        going = {name.lower() for name in stale}
        for name in changed:
            path = self._prefix + name
            if not os.path.isfile(path) or not os.path.getsize(path):
                continue
            if proof := owner.proof(name):
                ours[name] = proof
            elif owner.is_the_scripts(name):
                ours[name] = digest(read_or_none(path) or b"")
            elif owner.is_listed(name):
                altered.append(name)
            elif not (name.lower() in going and self._is_one_of(path, stale)):
                message = "the build would overwrite a file that it did not write"
                hint = "delete it if it is not needed, or choose another output folder with -o"
                raise fault(message, Location(path), hint)
        return ours, altered

    def _is_one_of(self, path: str, names: Iterable[str]) -> bool:
        return any(os.path.samefile(path, self._prefix + name) for name in names)

    def _keep(self, name: str) -> None:
        """Damage and an edit by hand look alike, so the content is saved."""
        data = (self._folder / name).read_bytes()
        copy = self._folder / KEPT / f"{name}.{digest(data)[:8]}"
        write_atomically(copy, data)
        message = f"it was changed since the last build; that content is kept as {display(copy)}"
        self.notes.append(Diagnostic(message, Location(self._prefix + name), severity="note"))

    def _stage(self, files: Mapping[str, Content]) -> dict[str, str]:
        staging = self._folder / STAGING
        shutil.rmtree(staging, ignore_errors=True)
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
                pieces.write(files[name], file, self._prefix + name, self.layouts[name])
        return staged

    def _swap(self, staged: dict[str, str], stale: list[str]) -> None:
        entrances = {}
        for name in reversed(self._entrances):  # the manifest leaves first and returns last
            aside = f"{self._prefix}{STAGING}/{name}"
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
                for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                    compiled.unlink(missing_ok=True)
                folders.add(path.with_name("__pycache__"))
            folders.add(path.parent)
        for folder in sorted(folders - {self._folder}, reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def clean(self) -> int:
        """Remove the build's own files, and give their number."""
        owner = Ownership(self._settings, self._remembered)
        names = [name for name in owner.candidates() if owner.proof(name)]
        if names or owner.text:
            with closing(self._place), self._writing():
                self._remove(sorted(names, key=lambda name: name not in self._entrances))
                self._remove([OWNED_LIST])
            (self._folder / LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                self._folder.rmdir()
        return len(names)


def write_others(files: Mapping[str, bytes]) -> None:
    for path, data in files.items():
        try:
            write_named(path, data)
        except OSError as error:
            raise fault(f"cannot write it: {error.strerror}", Location(path)) from None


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
