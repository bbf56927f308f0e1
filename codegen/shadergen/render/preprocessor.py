"""`#if` and `#define` for WGSL, which has no preprocessor of its own. Macros take no arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping, Set

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, fault, limit_hint
from shadergen.languages.conditions import NAME, decide

CONDITIONS = ("if", "ifdef", "ifndef", "elif", "else", "endif")
_WORD = re.compile(r"\w+")
_MOST_NESTING = 100


class MacroTable:
    """Those of one shader. One that the params or the settings give wins over the text's own."""

    def __init__(self, given: Mapping[str, str | None], most_bytes: int) -> None:
        self._texts = {name: text for name, text in given.items() if text is not None}
        self._given, self._room = set(self._texts), most_bytes

    def change(self, directive: str, rest: str, where: Location) -> None:
        """By `#define` or `#undef`."""
        match = re.fullmatch(rf"({NAME})(?:\s+(.*))?", rest)
        if not match or (directive == "undef" and match[2]):
            hint = "a macro of WGSL takes no arguments; use a function" if "(" in rest else ""
            raise fault(f"cannot understand this #{directive}", where, hint)
        if match[1] not in self._given and directive == "define":
            self._texts[match[1]] = match[2] or ""
        elif match[1] not in self._given:
            self._texts.pop(match[1], None)

    def holds(self, directive: str, rest: str, where: Location) -> bool:
        """A macro without a text counts as 1."""
        if directive in ("ifdef", "ifndef"):
            if not re.fullmatch(NAME, rest):
                raise fault(f"#{directive} takes one name", where)
            return (rest in self._texts) == (directive == "ifdef")
        numbers = {name: _without_suffixes(text) or "1" for name, text in self._texts.items()}
        result = decide(_without_suffixes(rest), {**numbers}, strict=False)
        if result is None:
            hint = "it takes whole numbers, macros, defined(NAME), tests and arithmetic"
            raise fault("cannot work out this condition", where, hint)
        return result

    def expand(self, text: str, code: str, where: Location) -> str:
        """`code` is the text with spaces for its comments, which stay as they are."""
        parts, end = [], 0
        for word in _WORD.finditer(code) if self._texts else ():
            if word[0] in self._texts:
                parts += [text[end : word.start()], self._value(word[0], (), where)]
                end = word.end()
        return "".join([*parts, text[end:]])

    def meanings(self, words: Set[str], where: Location) -> dict[str, str]:
        """Of those that are macros now."""
        return {name: self._value(name, (), where) for name in self._texts if name in words}

    def _value(self, name: str, within: tuple[str, ...], where: Location) -> str:
        if name not in self._texts or name in within:  # as in C, it does not expand in itself
            return name
        self._room -= len(self._texts[name]) + 1
        if self._room < 0 or len(within) > _MOST_NESTING:
            message = f"the macro {name} makes this shader too large, or nests too deeply"
            raise BuildError(
                Diagnostic(message, where, limit_hint("rendered_size"), code=Code.LIMIT)
            )
        inner = (*within, name)
        return _WORD.sub(lambda word: self._value(word[0], inner, where), self._texts[name])


def _without_suffixes(text: str) -> str:
    return re.sub(r"\b(\d+|0[xX][0-9a-fA-F]+)[ui]\b", r"\1", text)


class OpenConditions:
    """Those of one file."""

    def __init__(self, macros: MacroTable) -> None:
        self._macros = macros
        # For each: its place, and whether its branch is `live`, is `waiting`, or is `past`.
        self._open: list[tuple[Location, str]] = []
        self._in_else: set[int] = set()  # depths

    @property
    def is_live(self) -> bool:
        return not self._open or self._open[-1][1] == "live"

    def take(self, directive: str, rest: str, where: Location) -> None:
        if directive.startswith("if"):
            self._open.append((where, "waiting" if self.is_live else "past"))
            self._in_else.discard(len(self._open))
        elif not self._open:
            raise fault(f"this #{directive} has no #if", where)
        elif directive != "endif" and len(self._open) in self._in_else:
            raise fault(f"this #{directive} follows an #else", where)
        start, state = self._open.pop()
        if directive == "else":
            self._in_else.add(len(self._open) + 1)
        if directive != "endif" and state != "waiting":
            self._open.append((start, "past"))
        elif directive != "endif":
            holds = directive == "else" or self._macros.holds(directive, rest, where)
            self._open.append((start, "live" if holds else "waiting"))

    def close(self) -> None:
        if self._open:
            raise fault("this condition has no #endif", self._open[-1][0])
