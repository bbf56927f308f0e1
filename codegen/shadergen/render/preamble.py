"""What goes after a shader's `#version` line: its macros, and then the prelude."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from shadergen.languages.directives import version_line
from shadergen.model.jobs import OWN_LINE_MARK


class Prelude(NamedTuple):
    version: str = ""  # its #version line, if it has one
    text: str = ""  # all the rest


def split_prelude(text: str) -> Prelude:
    """Its lines keep their numbers."""
    if not (version := version_line(text)):
        return Prelude("", text)
    line = text[version.start : version.end] + "\n"
    return Prelude(line, text[: version.start] + "\n" * line.count("\n") + text[version.end + 1 :])


def with_preamble(text: str, macros: Mapping[str, str | None], prelude: Prelude) -> str:
    """A `#line` ends it, so the compiler counts the author's lines, in `__LINE__` too."""
    lines = [
        f"#define {name} {value}".rstrip() for name, value in macros.items() if value is not None
    ]
    lines += [prelude.text.rstrip("\n")] if prelude.text.strip() else []
    if not lines and (not prelude.version or version_line(text)):
        return text
    start, body, number = prelude.version, text, 1
    if own := version_line(text):
        start, body = text[: own.end] + "\n", text[own.end + 1 :]
        number += start.count("\n")
    version = own or version_line(prelude.version)
    if version and re.match("1[45]0", version.rest):  # before 330, it is the directive's own line
        number -= 1
    return "".join(
        [start, *(f"{line}\n" for line in lines), f"#line {number} {OWN_LINE_MARK}\n", body]
    )
