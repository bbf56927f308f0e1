"""`#include` for WGSL, which has no preprocessor: the header's text replaces the line.

There are no guards either, so among declarations a header is pasted only the first time. Between
braces it is a snippet, and is pasted each time.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, display, fault, limit_hint
from shadergen.inputs.search import Search
from shadergen.languages.scan import without_wgsl_comments
from shadergen.model.jobs import Text
from shadergen.model.settings import Limits
from shadergen.render.includes import missing_include, too_deep

_DIRECTIVE = re.compile(r"^[ \t]*(#[ \t]*(\w*)[^\n]*?)[ \t]*$", re.MULTILINE)
_INCLUDE = re.compile(r"""#\s*include\s*(?:"([^"]+)"|<([^>]+)>)""")
_COST_OF_A_PIECE = 200  # against the size limit, so that it stops endless empty headers too


class _PastedLines(NamedTuple):
    """Whole lines of one rendered file."""

    text: str
    file: Text
    first_line: int


class IncludePaster:
    """For one shader."""

    def __init__(
        self, search: Search, render: Callable[[str], Text], folders: Sequence[str], limits: Limits
    ) -> None:
        self._search, self._render, self._folders, self._limits = search, render, folders, limits
        self._pieces: list[_PastedLines] = []
        self._braces = 0  # that are open at the end of the pieces
        self._size = 0

    def whole(self, path: str) -> Text:
        declared, nesting = {path}, {path: self._paste(path)}
        while nesting:
            if not (include := next(next(reversed(nesting.values())), None)):
                nesting.popitem()
                continue
            header, where = include
            if self._braces <= 0:
                if header in declared:
                    continue
                declared.add(header)
            self._check(header, list(nesting), where)
            nesting[header] = self._paste(header)
        return _joined(self._pieces)

    def _check(self, header: str, includers: list[str], where: Location) -> None:
        if header in includers:
            chain = " -> ".join(map(display, [*includers[includers.index(header) :], header]))
            raise fault(f"these headers include each other without end: {chain}", where)
        if len(includers) > self._limits.include_depth:
            raise too_deep(self._limits.include_depth, where)
        if self._size > self._limits.rendered_size:
            message = f"with its includes, this is over {self._limits.rendered_size:,} bytes"
            hint = limit_hint("rendered_size")
            raise BuildError(Diagnostic(message, where, hint, code=Code.LIMIT))

    def _paste(self, path: str) -> Iterator[tuple[str, Location]]:
        """Adds a file's pieces, and pauses at each include to give its header and its place."""
        file = self._render(path)
        text, code = file.text, without_wgsl_comments(file.text)
        start, line = 0, 1
        for match in _DIRECTIVE.finditer(code):
            # The comments on the directive's line stay: they may start or end on another.
            before = text[start : match.start(1)].rstrip(" \t")
            self._add(_PastedLines(before, file, line), code[start : match.start(1)])
            line += before.count("\n")
            where = file.locate(line)
            start = match.end(1)
            after = text[start : match.end()]
            if not after.strip():
                start, line = match.end() + 1, line + 1
            yield self._find(match, path, where), where
        self._add(_PastedLines(text[start:], file, line), code[start:])

    def _add(self, piece: _PastedLines, code: str) -> None:
        self._pieces.append(piece)
        self._braces += code.count("{") - code.count("}")
        self._size += len(piece.text) + _COST_OF_A_PIECE

    def _find(self, directive: re.Match[str], includer: str, where: Location) -> str:
        if directive[2] != "include":
            hint = "only #include works; write $if and ${NAME}, or a const, for the others"
            raise fault(f"WGSL has no preprocessor, and so no #{directive[2]}", where, hint)
        if not (match := _INCLUDE.fullmatch(directive[1])):
            raise fault("cannot understand this #include", where, 'write #include "file"')
        wanted = match[1] or match[2]
        if found := self._search.find(wanted, includer, self._folders):
            return found
        raise BuildError(missing_include(wanted, self._search)._replace(where=where))


def _joined(pieces: list[_PastedLines]) -> Text:
    pieces = [piece for piece in pieces if piece.text] or pieces[:1]
    texts = [piece.text.removesuffix("\n") + "\n" for piece in pieces[:-1]] + [pieces[-1].text]
    starts = list(accumulate((text.count("\n") for text in texts[:-1]), initial=1))

    def locate(line: int) -> Location:
        index = max(bisect_right(starts, line) - 1, 0)
        return pieces[index].file.locate(pieces[index].first_line + line - starts[index])

    return Text("".join(texts), locate)
