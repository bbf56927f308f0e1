"""What a source's text says about its kind, read without rendering it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.model.units import Scan

_COMMENT_OR_STRING = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_JINJA_TAG = re.compile(r"\{%.*?%\}", re.DOTALL)
_JINJA_INCLUDE = re.compile(r"\{%[-+]?\s*(?:include|import|from|extends)\b(.*?)%\}", re.DOTALL)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
_VERSION = re.compile(r"#[ \t]*version\b")
_MAIN = re.compile(r"\bmain\s*\(")
_ENTRY_POINT = re.compile(r"@\s*(?:compute|vertex|fragment|workgroup_size)\b")
_COMMENT_START = re.compile(r'"[^"\n]*"|(//[^\n]*(?:\n[ \t]*//[^\n]*)*)|(/\*)')
_COMMENT_MARK = re.compile(r"/\*|\*/")


def scan_glsl(text: str, jinja: bool) -> Scan:
    text, includes = _without_jinja(text) if jinja else (text, [])
    code = without_comments(text)
    includes += _INCLUDE.findall(code)
    return Scan(bool(_VERSION.search(code)), bool(_MAIN.search(code)), tuple(includes))


def scan_wgsl(text: str, jinja: bool) -> Scan:
    text, includes = _without_jinja(text) if jinja else (text, [])
    code = without_wgsl_comments(text)
    includes += _INCLUDE.findall(code)
    return Scan(True, bool(_ENTRY_POINT.search(code)), tuple(includes))


def _without_jinja(text: str) -> tuple[str, list[str]]:
    """The text, and the files that its tags name."""
    text = _JINJA_COMMENT.sub("", text)
    # A tag counts inside a shader's comment too, since Jinja does not know of those.
    includes = [name for tag in _JINJA_INCLUDE.findall(text) for name in _STRING.findall(tag)]
    return _JINJA_TAG.sub("\n", text), includes


def without_comments(text: str) -> str:
    """Line numbers stay as they are."""
    return _COMMENT_OR_STRING.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)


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
