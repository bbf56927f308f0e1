"""Changes several files, all or none. Every command that writes more than one goes through here."""

from __future__ import annotations

import os
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shadergen.diagnostics import BuildError, Diagnostic, Location
from shadergen.storage import TEMPORARY, read_or_none, replace_patiently, temporary_name, write_file

_BUSY = "close any program that has it open, and check that you may change it"


class Transaction:
    """Stage all new content first, so that a full disk changes nothing; then `put` and `remove`.

    An exception in the `with` block undoes them, and an OSError becomes a BuildError that names
    the file. From the first change on, Ctrl-C and a polite kill wait for the end of the block.
    """

    def __init__(self, staging: str = "") -> None:
        """Content waits beside its file, or else in `staging`, which the caller then removes.

        That folder serves the files below its parent.
        """
        self._staging = staging
        self._served = os.path.join(os.path.dirname(staging), "")
        self._undo: list[tuple[str, str]] = []  # renames: from where, and to where
        self._temporary: list[str] = []
        self._folders: list[str] = []  # that did not exist
        self._path = ""  # the file at hand, which the error of a full disk does not name
        self._signals = ExitStack()

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        notes = []
        with self._signals:
            try:
                while error and self._undo:
                    replace_patiently(*self._undo.pop())
            except OSError:  # going on could put a manifest back beside files that it does not fit
                notes.append("not all files could be put back: run the command again")
            for path in self._temporary:
                with suppress(OSError):
                    os.unlink(path)
            for folder in reversed(self._folders) if error else ():
                with suppress(OSError):
                    os.rmdir(folder)
        if isinstance(error, OSError):
            message = f"cannot write the output: {error.strerror or error}"
            hint = _BUSY if isinstance(error, PermissionError) else ""
            is_named = error.filename and not str(error.filename).endswith(TEMPORARY)
            where = Location(str(error.filename) if is_named else self._path)
            raise BuildError(Diagnostic(message, where, hint, tuple(notes))) from None

    def _temporary_for(self, path: str) -> str:
        self._path = path
        if self._staging and path.startswith(self._served):
            self._make_folder(self._staging)
            return f"{self._staging}{os.sep}{temporary_name()}"
        self._make_folder(os.path.dirname(path))
        self._temporary.append(os.path.join(os.path.dirname(path), temporary_name()))
        return self._temporary[-1]

    def _make_folder(self, folder: str) -> None:
        if folder != os.path.dirname(folder) and not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder))
            os.mkdir(folder)
            self._folders.append(folder)

    def stage(self, path: str) -> BinaryIO:
        """A file for the new content of `path`. Close it, and give its `name` to `put`."""
        staged = self._temporary_for(path)
        if os.path.isdir(path):
            raise OSError("a folder stands where it belongs")
        return open(staged, "wb")

    def put(self, path: str, staged: str) -> None:
        self._path = path
        if os.path.lexists(path):
            aside = self._temporary_for(path)
            if _link(path, aside):  # so a reader finds the old file or the new, at every moment
                return self._move(staged, path, undo=(aside, path))
            self.remove(path)
        self._make_folder(os.path.dirname(path))
        return self._move(staged, path, undo=(path, staged))

    def remove(self, path: str) -> str | None:
        """Gives where the file waits until the end, if there was one; `put` can bring it back."""
        if not os.path.lexists(path) or (os.path.isdir(path) and not os.path.islink(path)):
            return None
        aside = self._temporary_for(path)
        self._move(path, aside, undo=(aside, path))
        return aside

    def _move(self, source: str, target: str, undo: tuple[str, str]) -> None:
        if not self._undo:
            self._signals.enter_context(_uninterrupted())
        replace_patiently(source, target)
        self._undo.append(undo)

    def write(self, files: Mapping[Path, bytes], executable: Collection[Path] = ()) -> None:
        """Stage and put those that differ."""
        staged = {}
        for path, data in zip(map(str, files), files.values(), strict=True):
            if not os.path.isfile(path) or read_or_none(path) != data:
                with self.stage(path) as file:
                    file.write(data)
                staged[path] = file.name
                if Path(path) in executable:
                    mode = os.stat(file.name).st_mode
                    os.chmod(file.name, mode | (mode & 0o444) >> 2)
        for path, name in staged.items():
            self.put(path, name)

    def write_named(self, path: str, data: bytes) -> None:
        """To a path that the user chose, where a link, a pipe or a device must stay what it is."""
        if os.path.exists(path) and not os.path.isfile(path):
            self._path = path
            write_file(path, data)
        else:
            self.write({Path(os.path.realpath(path)): data})


def _link(path: str, second_name: str) -> bool:
    if os.name != "posix" or os.path.islink(path):  # Windows could not drop a name of an open file
        return False
    try:
        os.link(path, second_name)
    except OSError:  # the file system has no links
        return False
    return True


@contextmanager
def _uninterrupted() -> Iterator[None]:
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
