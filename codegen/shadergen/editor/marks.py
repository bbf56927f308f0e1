"""What the editor shows in each file."""

from __future__ import annotations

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
        self._by_file: dict[str, list[Diagnostic]] = {}
        self._files_of: dict[str, set[str]] = {}  # by project

    def suspects(self) -> set[str]:
        """Among these words are the names of the variants that have failed."""
        errors = (e for each in self._by_file.values() for e in each if e.severity == "error")
        return {word for each in errors for word in re.findall(r"\w+", " ".join(each.notes))}

    def of_deleted_files(self) -> dict[str, list[Diagnostic]]:
        gone = [path for path in self._by_file if not os.path.isfile(path)]
        return {path: [] for path in gone if self._by_file.pop(path)}

    def replace(
        self, edited: str, found: Iterable[Diagnostic], project: str = ""
    ) -> dict[str, list[Diagnostic]]:
        """Gives the files to show anew. With a `project`, these are all that it has."""
        new: defaultdict[str, list[Diagnostic]] = defaultdict(list, {edited: []})
        for each in found:
            is_placed = each.where and os.path.isfile(each.where.path)
            if is_placed or each.severity != "note":
                new[each.where.path if each.where and is_placed else edited].append(each)
        if project:
            known = self._files_of.pop(project, set()) | self._files_of.pop("", set())
            new.update({path: [] for path in known - new.keys()})
        self._files_of.setdefault(project, set()).update(path for path in new if new[path])
        self._by_file.update(new)
        return new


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
