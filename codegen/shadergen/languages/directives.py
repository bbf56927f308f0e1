"""GLSL's comments and directives, read as glslang reads them.

A backslash at the end of a line joins it to the next, even inside a word. A comment counts as one
space, however many lines it has. A directive is a line that then starts with `#`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_JOINS = r"(?:\\\n)*"
_QUOTED = rf'"(?:\\\n|\\{_JOINS}[^\n]|[^"\n])*"?|#[ \t]*include[ \t]*<[^>\n]*>'
_COMMENT = rf"/{_JOINS}\*(?:.*?\*{_JOINS}/|.*)|/{_JOINS}/[^\n]*"
# By whether a backslash continues a `//` comment. What is quoted starts no comment.
_SPANS = {
    False: re.compile(rf"{_QUOTED}|{_COMMENT}", re.DOTALL),
    True: re.compile(rf"{_QUOTED}|{_COMMENT}(?:(?<=\\)\n[^\n]*)*", re.DOTALL),
}
JOIN = "\0\0"  # stands for a backslash and its line end; no source has a NUL
_DIRECTIVE = re.compile(r"\n[ \t\0]*(#[ \t\0]*([\w\0]*)([^\n]*))", re.ASCII)
_HEADER_NAME = re.compile(r'[^"<]*("[^"]*"|<[^>]*>)')


class Directive(NamedTuple):
    name: str
    rest: str  # what follows the name, on one line and without comments
    start: int  # the offset of its `#`
    end: int  # of the line end that closes it, or of the text's end

    def line(self, text: str) -> int:
        return text.count("\n", 0, self.start) + 1


class Include(NamedTuple):
    start: int  # the offset of its `#`
    end: int  # after the header's name
    wanted: str
    quoted: bool  # and not in angle brackets


def comments(text: str) -> Iterator[re.Match[str]]:
    return (span for span in _SPANS[True].finditer(text) if span[0][0] == "/")


@lru_cache(maxsize=64)
def blanked(text: str, continued: bool) -> str:
    """With spaces for comments, their line ends too, and with JOIN. Offsets stay as they are."""
    code = _SPANS[continued].sub(lambda it: " " * len(it[0]) if it[0][0] == "/" else it[0], text)
    return code.replace("\\\n", JOIN)


def directives(text: str, continued: bool = True) -> tuple[Directive, ...]:
    """Those of dead branches too. `continued` is what continues_comments() says of the shader."""
    return _directives(text, continued)


@lru_cache(maxsize=1024)  # a header has one text for all shaders
def _directives(text: str, continued: bool) -> tuple[Directive, ...]:
    return tuple(
        Directive(
            match[2].replace(JOIN, ""),
            match[3].replace(JOIN, "").strip(" \t"),
            match.start(1) - 1,
            match.end() - 1,
        )
        for match in _DIRECTIVE.finditer("\n" + blanked(text, continued))
    )


def has_version(text: str) -> bool:
    return any(each.name == "version" for each in directives(text))


def version_line(text: str) -> Directive | None:
    """The `#version`, if only comments and blank space come before it."""
    first = next(iter(directives(text, continues_comments(text))), None)
    if first and first.name == "version" and not blanked(text, True)[: first.start].strip():
        return first
    return None


def continues_comments(shader: str) -> bool:
    """Whether a backslash continues a `//` comment in a shader and its headers: from GLSL 4.20."""
    for each in directives(shader):
        if each.name == "version" and re.match(r"(1\d|33|4[01])0", each.rest):
            return "GL_ARB_shading_language_420pack" in shader
    return True


def includes(text: str, continued: bool = True) -> Iterator[Include]:
    for each in directives(text, continued):
        if each.name != "include" or not each.rest.startswith(('"', "<")):
            continue
        if match := _HEADER_NAME.match(blanked(text, continued), each.start, each.end):
            quoted = match[1][0] == '"'
            # glslang takes a comment before a quote, but not before an angle bracket.
            if quoted or not text[each.start : match.start(1)].rstrip(" \t\\\n").endswith("/"):
                yield Include(each.start, match.end(), match[1][1:-1].replace(JOIN, ""), quoted)
