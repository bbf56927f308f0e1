"""`#include` for WGSL: the header's text replaces the line.

A header needs no guard: among declarations it is pasted again only if a macro that it names has
changed since. Between braces it is a snippet, and is pasted each time.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, display, fault, limit_hint
from shadergen.inputs.search import Search
from shadergen.languages.scan import without_wgsl_comments
from shadergen.model.jobs import Text
from shadergen.model.settings import Limits
from shadergen.render.includes import missing_include, too_deep
from shadergen.render.preprocessor import CONDITIONS, MacroTable, OpenConditions

_DIRECTIVE = re.compile(r"^[ \t]*(#[ \t]*(\w*)((?:\\[ \t]*\n|[^\n])*?))[ \t]*$", re.MULTILINE)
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
        self,
        search: Search,
        render: Callable[[str], Text],
        folders: Sequence[str],
        limits: Limits,
        macros: MacroTable,
    ) -> None:
        self._macros = macros
        self._words: dict[str, set[str]] = {}  # of each file, with those of its headers
        self._search, self._render, self._folders, self._limits = search, render, folders, limits
        self._pieces: list[_PastedLines] = []
        self._braces = 0  # that are open at the end of the pieces
        self._size = 0

    def whole(self, path: str) -> Text:
        nesting = {path: self._paste(path)}
        declared = {path}
        left: dict[str, dict[str, str]] = {}  # a header → the macros that it names, at its end
        while nesting:
            includer = next(reversed(nesting))
            if not (include := next(nesting[includer], None)):
                nesting.popitem()
                left[includer] = self._macros.meanings(self._words[includer], Location(includer))
                self._add_words(includer, nesting)
                continue
            header, where = include
            if self._braces <= 0 and header in declared:
                self._add_words(header, nesting)
                now = self._macros.meanings(self._words[header], where)
                if header in nesting or now == left[header]:
                    continue
            declared.update([header] if self._braces <= 0 else [])
            self._check(header, list(nesting), where)
            nesting[header] = self._paste(header)
        return _joined(self._pieces)

    def _add_words(self, header: str, includers: Iterable[str]) -> None:
        for each in includers:
            self._words[each] |= self._words[header]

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
        self._words.setdefault(path, set()).update(re.findall(r"\w+", code))
        start, line, conditions = 0, 1, OpenConditions(self._macros)
        for match in _DIRECTIVE.finditer(code):
            # The comments on the directive's line stay: they may start or end on another.
            before = text[start : match.start(1)].rstrip(" \t")
            self._add(
                path, _PastedLines(before, file, line), code[start : match.start(1)], conditions
            )
            line += before.count("\n")
            where, name = file.locate(line), match[2]
            start, line = match.end(1), line + match[1].count("\n")
            if not text[start : match.end()].strip():
                start, line = match.end() + 1, line + 1
            rest = re.sub(r"\\[ \t]*\n", " ", match[3]).strip()
            if name in CONDITIONS:
                conditions.take(name, rest, where)
            elif conditions.is_live and name in ("define", "undef"):
                self._macros.change(name, rest, where)
            elif conditions.is_live:
                yield self._find(match, path, where), where
        self._add(path, _PastedLines(text[start:], file, line), code[start:], conditions)
        conditions.close()

    def _add(self, path: str, piece: _PastedLines, code: str, conditions: OpenConditions) -> None:
        if not conditions.is_live:
            piece, code = piece._replace(text=""), ""
        text = self._macros.expand(piece.text, code, Location(path))
        self._pieces.append(piece._replace(text=text))
        self._braces += code.count("{") - code.count("}")
        self._size += len(text) + _COST_OF_A_PIECE

    def _find(self, directive: re.Match[str], includer: str, where: Location) -> str:
        if directive[2] == "error":
            raise fault(f"#error{directive[3]}", where)
        if directive[2] != "include":
            hint = "there are #include, #define, #undef, #error, and #if with its kin"
            raise fault(f"WGSL has no #{directive[2]}", where, hint)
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
