"""What a source's text says about its kind, read without rendering it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.languages import directives
from shadergen.model.units import Scan

_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_JINJA_TAG = re.compile(r"\{%.*?%\}", re.DOTALL)
_JINJA_INCLUDE = re.compile(r"\{%[-+]?\s*(?:include|import|from|extends)\b(.*?)%\}", re.DOTALL)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_MAIN = re.compile(r"\bmain\s*\(")
_WGSL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
_ENTRY_POINT = re.compile(r"@\s*(?:compute|vertex|fragment|workgroup_size)\b")
_COMMENT_START = re.compile(r'"[^"\n]*"|(//[^\n]*(?:\n[ \t]*//[^\n]*)*)|(/\*)')
_COMMENT_MARK = re.compile(r"/\*|\*/")


def scan_glsl(text: str, jinja: bool) -> Scan:
    text, includes = without_jinja(text) if jinja else (text, [])
    continued = directives.continues_comments(text)
    includes += [each.wanted for each in directives.includes(text, continued)]
    code = directives.blanked(text, continued).replace(directives.JOIN, "")
    return Scan(directives.has_version(text), bool(_MAIN.search(code)), tuple(includes))


def scan_wgsl(text: str, jinja: bool) -> Scan:
    text, includes = without_jinja(text) if jinja else (text, [])
    code = without_wgsl_comments(text)
    includes += _WGSL_INCLUDE.findall(code)
    return Scan(True, bool(_ENTRY_POINT.search(code)), tuple(includes))


def without_jinja(text: str) -> tuple[str, list[str]]:
    """The text, and the files that its tags name."""
    text = _JINJA_COMMENT.sub("", text)
    # A tag counts inside a shader's comment too, since Jinja does not know of those.
    includes = [name for tag in _JINJA_INCLUDE.findall(text) for name in _STRING.findall(tag)]
    return _JINJA_TAG.sub("\n", text), includes


def glsl_comments(text: str) -> list[tuple[int, str]]:
    """The offset and the text of each. Line comments that follow each other are one."""
    spans: list[tuple[int, int]] = []
    for comment in directives.comments(text):
        start, (first, last) = comment.start(), spans[-1] if spans else (0, 0)
        both_lines = text.startswith("//", first, last) and text.startswith("//", start)
        if both_lines and text[last:start].rstrip(" \t") == "\n":
            start = spans.pop()[0]
        spans.append((start, comment.end()))
    return [(start, text[start:end]) for start, end in spans]


def wgsl_comments(text: str) -> Iterator[tuple[int, str]]:
    """The offset and the text of each. Block comments nest."""
    end = 0
    while match := _COMMENT_START.search(text, end):
        end, depth = match.end(), 1 if match[2] else 0
        while depth and (mark := _COMMENT_MARK.search(text, end)):
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        if depth:
            end = len(text)
        if match[1] or match[2]:
            yield match.start(), text[match.start() : end]


def without_wgsl_comments(text: str) -> str:
    """Lines and columns stay as they are."""
    parts, end = [], 0
    for start, comment in wgsl_comments(text):
        parts += [text[end:start], "\n".join(" " * len(line) for line in comment.split("\n"))]
        end = start + len(comment)
    return "".join([*parts, text[end:]])
