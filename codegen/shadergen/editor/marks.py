"""What the editor shows in each file."""

from __future__ import annotations

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from lsprotocol import types
from pygls.workspace import PositionCodec

from shadergen.diagnostics import Diagnostic

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


class Marks:
    def __init__(self) -> None:
        # By who found them, a build or the first check of a document, and then by file.
        self._found: dict[str, dict[str, list[Diagnostic]]] = {}

    def suspects(self) -> set[str]:
        """Among these words are the names of the variants that have failed."""
        every = (e for by_file in self._found.values() for each in by_file.values() for e in each)
        notes = (note for each in every if each.severity == "error" for note in each.notes)
        return set(re.findall(r"\w+", " ".join(notes)))

    def of_deleted_files(self) -> dict[str, list[Diagnostic]]:
        gone = {path for each in self._found.values() for path in each if not os.path.isfile(path)}
        self._drop(gone)
        return {path: [] for path in gone}

    def replace(
        self, edited: str, found: Iterable[Diagnostic], build: str = ""
    ) -> dict[str, list[Diagnostic]]:
        """Gives the files to show anew. With a `build`, these are all that it has."""
        new: defaultdict[str, list[Diagnostic]] = defaultdict(list, {edited: []})
        for each in found:
            is_placed = each.where and os.path.isfile(each.where.path)
            if is_placed or each.severity != "note":
                new[each.where.path if each.where and is_placed else edited].append(each)
        touched = {*new, *self._found.pop(edited, ()), *self._found.pop(build, ())}
        self._drop([edited] if build else new)
        self._found[build or edited] = dict(new)
        return {path: self._of(path) for path in touched}

    def _drop(self, paths: Iterable[str]) -> None:
        for path, by_file in itertools.product(paths, self._found.values()):
            by_file.pop(path, None)

    def _of(self, path: str) -> list[Diagnostic]:
        every = (each for by_file in self._found.values() for each in by_file.get(path, ()))
        return list({(each.where, each.message): each for each in every}.values())


def for_the_editor(diagnostic: Diagnostic, codec: PositionCodec) -> types.Diagnostic:
    _, line, column = diagnostic.where or ("", 0, 0)
    text = diagnostic.source
    start, end = _span(diagnostic.message, text, column)
    ends = (
        types.Position(max(line - 1, 0), codec.client_num_units(text[:at])) for at in (start, end)
    )
    hint = [f"hint: {diagnostic.hint}"] if diagnostic.hint else []
    return types.Diagnostic(
        range=types.Range(*ends),
        message="\n".join([diagnostic.message, *diagnostic.notes, *hint]),
        severity=_SEVERITIES[diagnostic.severity],
        source="shadergen",
    )


def _span(message: str, text: str, column: int) -> tuple[int, int]:
    """A compiler gives no column, but most often quotes the word."""
    if column:
        word = re.compile(r"[$\w.]+|.?").match(text, column - 1)
        return column - 1, word.end() if word else column
    for quoted in re.findall(r"""['"]([^'"]+)['"]""", message):
        if found := re.search(rf"(?<!\w){re.escape(quoted)}(?!\w)", text):
            return found.span()
    return len(text) - len(text.lstrip()), len(text)
