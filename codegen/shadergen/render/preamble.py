"""What goes after a shader's `#version` line: its macros, and then the prelude."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from shadergen.model.jobs import OWN_LINE_MARK

# Only comments and blank space may come before it.
_VERSION = re.compile(
    r"(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*"
    r"(#(?:[ \t]|\\\n)*version\b(?:/\*(?:[^*]|\*(?!/))*\*/|[^\n])*\n?)"
)


class Prelude(NamedTuple):
    version: str = ""  # its #version line, if it has one
    text: str = ""  # all the rest


def split_prelude(text: str) -> Prelude:
    """Its lines keep their numbers."""
    if not (match := _VERSION.match(text)):
        return Prelude("", text)
    gap = "\n" * match[1].count("\n")
    return Prelude(match[1].rstrip("\n") + "\n", text[: match.start(1)] + gap + text[match.end() :])


def with_preamble(text: str, macros: Mapping[str, str | None], prelude: Prelude) -> str:
    """A `#line` ends it, so the compiler counts the author's lines, in `__LINE__` too."""
    lines = [
        f"#define {name} {value}".rstrip() for name, value in macros.items() if value is not None
    ]
    lines += [prelude.text.rstrip("\n")] if prelude.text.strip() else []
    match = _VERSION.match(text)
    if not lines and (match or not prelude.version):
        return text
    head, body = (match[0], text[match.end() :]) if match else ("", text)
    version = match[1] if match else prelude.version
    start = head.removesuffix("\n") + "\n" if match else version
    number = start.count("\n") + 1 if match else 1
    if re.search(r"version\s+1[45]0", version):  # before 330, it is the directive's own line
        number -= 1
    return "".join(
        [start, *(f"{line}\n" for line in lines), f"#line {number} {OWN_LINE_MARK}\n", body]
    )
