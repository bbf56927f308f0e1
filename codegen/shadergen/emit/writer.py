"""The one writer of an output folder.

A failed write is undone. The files through which a reader enters, the manifest and the main C++
source, are taken away while the rest is swapped: after a `kill -9` the folder is either one whole
build or visibly incomplete.
"""

from __future__ import annotations

import itertools
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic, Location, display, fault, some
from shadergen.emit import pieces
from shadergen.emit.folder import Folder
from shadergen.emit.keeping import keep
from shadergen.emit.ownership import Ownership, lines_of, listing
from shadergen.emit.pieces import Content, Layout
from shadergen.model.names import LOCK, OWNED_LIST, STAGING, Names
from shadergen.model.settings import Settings
from shadergen.storage import file_digest, read_or_none
from shadergen.transaction import Transaction

_MOST_HELD = 8


class Outputs(NamedTuple):
    """All the files of a build. Each is in one of the two, or in both."""

    contents: Mapping[str, Content]  # but for those that are known to be right already
    digests: Mapping[str, str]  # but for those that the writer has to work out

    @property
    def names(self) -> set[str]:
        return {*self.contents, *self.digests}


class Writer:
    def __init__(
        self, settings: Settings, folder: Folder, remembered: str, intact: Collection[str] = ()
    ) -> None:
        """`remembered` is the cache's copy of the list. The `intact` files are as it says."""
        self.notes: list[Diagnostic] = []
        self._held: list[int] = []
        self.layouts: defaultdict[str, Layout] = defaultdict(dict)  # of the files that it was given
        self._settings = settings
        self._folder = folder
        self._prefix = folder.prefix
        self._remembered = remembered
        self._intact = intact
        self._entrances = Names.of(settings).entrances

    def _proof(self, name: str, owner: Ownership) -> str | None:
        if name in self._intact and name in owner.remembered:  # it spares reading a large file
            return min(owner.remembered[name])
        return owner.proof(name)

    def _stale(self, owner: Ownership, needed: Iterable[str]) -> dict[str, str | None]:
        """The files to remove, each with its proof if there is one."""
        left = owner.candidates(needed)
        proofs = {name: owner.proof(name) for name in left if os.path.isfile(self._prefix + name)}
        return {n: proof for n, proof in proofs.items() if proof or owner.lacks_a_digest(n)}

    def _changed(self, outputs: Outputs, stale: Iterable[str]) -> list[str]:
        folded = {name.lower() for name in stale}  # where case is ignored, these are one file
        return [
            name
            for name, content in outputs.contents.items()
            if name.lower() in folded
            or not pieces.holds(self._prefix + name, content, self.layouts[name])
        ]

    def require_current(self, outputs: Outputs) -> None:
        stale = list(self._stale(Ownership(self._settings, self._remembered), outputs.names))
        changed = self._changed(outputs, stale)
        if changed or stale:
            groups = (("missing or different", changed), ("no longer built", stale))
            notes = tuple(f"{what}: {some(names)}" for what, names in groups if names)
            message = f"{display(self._folder.path)} is out of date"
            raise BuildError(Diagnostic(message, None, "run `shadergen build`", notes))

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        staging = self._prefix + STAGING
        try:
            with Transaction(staging) as transaction:
                self._folder.path.mkdir(parents=True, exist_ok=True)
                self._folder.lock()
                yield transaction
        finally:
            if self._folder.is_locked:
                shutil.rmtree(staging, ignore_errors=True)

    def write(self, outputs: Outputs, others: Mapping[str, bytes]) -> tuple[tuple[str, ...], str]:
        """`others` are files that the user named. Gives the names that changed, and the list."""
        list_path = self._folder.path / OWNED_LIST
        with self._writing() as transaction:
            shutil.rmtree(self._prefix + STAGING, ignore_errors=True)  # a killed build left it
            owner = Ownership(self._settings, self._remembered)
            stale = self._stale(owner, outputs.names)
            changed = self._changed(outputs, stale)
            going = {**stale, **self._in_the_way(changed, stale, owner)}
            staged = {name: self._stage(transaction, name, outputs) for name in changed}
            final = listing(self._digests(outputs, staged, owner))
            self._hold(name for name in changed if name not in outputs.digests)
            old = self._keep_unproven(transaction, going)
            for path, data in others.items():
                transaction.write_named(path, data)
            if changed or stale:
                # Old and new are both listed, so that the next build knows all that this one left.
                transaction.write({list_path: (final + lines_of(old)).encode()})
                self._swap(transaction, staged, stale)
            transaction.write({list_path: final.encode()})
        self._remove_remains(stale)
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

    def _in_the_way(
        self, changed: Iterable[str], stale: Collection[str], owner: Ownership
    ) -> dict[str, str | None]:
        """The files that will be replaced, each with its proof if there is one."""
        found: dict[str, str | None] = {}
        folded = {name.lower(): name for name in stale}
        for name in changed:
            path, twin = self._prefix + name, folded.get(name.lower())
            if not os.path.isfile(path) or (twin and os.path.samefile(path, self._prefix + twin)):
                continue
            if proof := self._proof(name, owner):
                found[name] = proof
            elif _is_blank(path) or owner.has_a_copy(name):
                found[name] = file_digest(path)
            elif owner.is_claimed(name):
                found[name] = None
            else:
                message = "the build would overwrite a file that it did not write"
                hint = "delete it if it is not needed, or choose another output folder with -o"
                raise fault(message, Location(path), hint)
        return found

    def _stage(self, transaction: Transaction, name: str, outputs: Outputs) -> str:
        with transaction.stage(self._prefix + name) as file:
            pieces.write(outputs.contents[name], file, self._prefix + name, self.layouts[name])
        return file.name

    def _digests(
        self, outputs: Outputs, staged: Mapping[str, str], owner: Ownership
    ) -> dict[str, str]:
        digests = dict(outputs.digests)
        for name in outputs.contents.keys() - digests.keys():
            known = name not in staged and name in self._intact and self._proof(name, owner)
            path = staged.get(name, self._prefix + name)
            digests[name] = known or file_digest(path, long=os.path.getsize(path) > 1 << 20)
        return digests

    def _keep_unproven(
        self, transaction: Transaction, proofs: Mapping[str, str | None]
    ) -> dict[str, str]:
        """Gives the digests of all these files, none of which would then be a loss."""
        self.notes += keep(transaction, self._folder.path, [n for n in proofs if not proofs[n]])
        return {name: proof or file_digest(self._prefix + name) for name, proof in proofs.items()}

    def _swap(
        self, transaction: Transaction, staged: Mapping[str, str], stale: Collection[str]
    ) -> None:
        entrances = {}
        for name in reversed(self._entrances):  # the manifest leaves first and returns last
            aside = transaction.remove(self._prefix + name)
            entrances[name] = staged.get(name, aside)  # an unchanged one keeps its time stamp
        entrances = {name: path for name, path in entrances.items() if name not in stale}
        for name in sorted(stale, key=lambda name: not name.endswith(".cpp")):
            transaction.remove(self._prefix + name)
        rest = [(name, path) for name, path in staged.items() if name not in entrances]
        for name, path in (*rest, *reversed(entrances.items())):
            if path:
                transaction.put(self._prefix + name, path)

    def _remove_remains(self, removed: Iterable[str]) -> None:
        folders = set()
        for path in (self._folder.path / name for name in removed):
            if path.suffix == ".py":  # else the remains of a package would still import
                for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                    with suppress(OSError):
                        compiled.unlink()
                folders.add(path.with_name("__pycache__"))
            folders.add(path.parent)
        for folder in sorted(folders - {self._folder.path}, reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def clean(self) -> int:
        """Remove the build's own files, and give their number."""
        if not self._folder.path.is_dir():
            return 0
        with closing(self._folder):
            with self._writing() as transaction:
                owner = Ownership(self._settings, self._remembered)
                stale = self._stale(owner, ())
                self._keep_unproven(transaction, stale)
                for name in (*sorted(stale, key=lambda n: n not in self._entrances), OWNED_LIST):
                    transaction.remove(self._prefix + name)
            self._remove_remains(stale)
        with suppress(OSError):
            (self._folder.path / LOCK).unlink(missing_ok=True)
            if stale or owner.has_list:
                self._folder.path.rmdir()
        return len(stale)


def _is_blank(path: str) -> bool:
    """Empty, or all zeros, as a crash of the machine can leave a new file."""
    data = read_or_none(path)
    return data is not None and not data.strip(b"\0")
