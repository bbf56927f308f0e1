"""What a source's text says about its kind, read without rendering it."""

from __future__ import annotations

import re

from shadergen.model.units import Scan

_COMMENT_OR_STRING = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_JINJA_TAG = re.compile(r"\{%.*?%\}", re.DOTALL)
_JINJA_INCLUDE = re.compile(r"\{%[-+]?\s*(?:include|import|from|extends)\b(.*?)%\}", re.DOTALL)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
_VERSION = re.compile(r"#[ \t]*version\b")
_MAIN = re.compile(r"\bmain\s*\(")


def scan(text: str, jinja: bool) -> Scan:
    includes: list[str] = []
    if jinja:
        text = _JINJA_COMMENT.sub("", text)
        # A tag counts inside a GLSL comment too, since Jinja does not know of those.
        includes = [name for tag in _JINJA_INCLUDE.findall(text) for name in _STRING.findall(tag)]
        text = _JINJA_TAG.sub("\n", text)
    code = without_comments(text)
    includes += _INCLUDE.findall(code)
    return Scan(bool(_VERSION.search(code)), bool(_MAIN.search(code)), tuple(includes))


def without_comments(text: str) -> str:
    """Line numbers stay as they are."""
    return _COMMENT_OR_STRING.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
