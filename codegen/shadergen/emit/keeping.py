"""Copies of files that a command replaces or removes, and that may hold someone's work."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from shadergen.diagnostics import Diagnostic, Location, display, plural, some
from shadergen.model.names import KEPT
from shadergen.storage import digest, read_or_none, write_atomically
from shadergen.transaction import Transaction


def keep(transaction: Transaction, folder: Path, names: Sequence[str]) -> list[Diagnostic]:
    """Damage and an edit by hand look alike, so the content is saved. Gives what to tell."""
    copies = {}
    for name in names:
        data = (folder / name).read_bytes()
        copies[folder / KEPT / f"{name}.{digest(data)[:8]}"] = data
    transaction.write(copies)
    if not names:
        return []
    doubt = "may have been changed by hand"
    if len(names) == 1:
        where, told = folder / names[0], f"it {doubt}; that content is kept as {display(*copies)}"
    else:
        files = f"{plural(len(names), 'file')} {doubt} ({some(names)})"
        where, told = folder, f"{files}; their content is kept in {display(folder / KEPT)}"
    return [Diagnostic(told, Location(str(where)), severity="note")]


def write_unlisted(folder: Path, files: Mapping[Path, bytes], cache: Path) -> list[Diagnostic]:
    """Write generated files into a folder that has no list. The cache records their digests."""
    record = cache / "written" / digest(os.path.abspath(folder))
    known = set((read_or_none(record) or b"").split())
    doubtful = []
    for path, data in files.items():
        old = read_or_none(path)
        if old and old != data and digest(old).encode() not in known:
            doubtful.append(path.relative_to(folder).as_posix())
    with Transaction() as transaction:
        notes = keep(transaction, folder, doubtful)
        transaction.write(files)
    with suppress(OSError):  # without the record, the next run only keeps more
        write_atomically(record, " ".join(map(digest, files.values())).encode())
    return notes
