"""Rewrites a `.glslt` to plain Jinja.

Placeholders become expressions between two private delimiters, so that `{{` in GLSL means nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.diagnostics import Location, fault
from shadergen.inputs import placeholders

OPEN, CLOSE = "\ue000", "\ue001"
MARK = re.compile("\0([0-9]+):([0-9]+)\0")
_TAG = re.compile(
    r"""\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}
      | \{\#.*?\#\}
      | \{%(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^"'])*?%\}""",
    re.DOTALL | re.VERBOSE,
)
_RAW_INLINE = re.compile(r"\S[ \t]*\{%[-+]?\s*endraw")
_TAG_START = re.compile(r"\{[%#]")


def translate(source: str, path: str, mark: int | None) -> Iterator[str]:
    """Jinja source with the same line numbers."""
    if OPEN in source or CLOSE in source:
        raise fault("the characters U+E000 and U+E001 cannot stand in a template", Location(path))
    position, number = 0, 1
    while position < len(source):
        parts, end = _logical_line(source, position, Location(path, number))
        # A line of nothing but tags vanishes. On any other line they leave the text alone.
        bare = _only_tags(parts)
        for kind, text in parts:
            if kind == "tag":
                yield text if bare else _keep_whitespace(text)
            elif mark is None or not text.strip():
                yield text
            else:  # after the leading whitespace, so that `-%}` still strips it
                stripped = text.lstrip()
                whitespace = text.removesuffix(stripped)
                yield f"{whitespace}\0{mark}:{number}\0{stripped}"
            number += text.count("\n")
        position = end


def _only_tags(parts: list[tuple[str, str]]) -> bool:
    tags = [text for kind, text in parts if kind == "tag"]
    has_text = any(text.strip() for kind, text in parts if kind != "tag")
    # A whole {% raw %} block is one tag here, but it can put text on the line.
    return bool(tags) and not has_text and not any(map(_RAW_INLINE.search, tags))


def _logical_line(source: str, start: int, where: Location) -> tuple[list[tuple[str, str]], int]:
    """The tags and texts from here to the first line end outside a tag, and the position after."""
    parts: list[tuple[str, str]] = []
    line_start = position = start
    while True:
        line_end = source.find("\n", position) + 1 or len(source)
        line, offset = source[line_start:line_end], position - line_start
        dollar, brace = placeholders.next_start(line, offset), _TAG_START.search(line, offset)
        if brace and not (dollar and dollar.start() < brace.start()):
            parts.append(("text", line[offset : brace.start()]))
            tag = _TAG.match(source, line_start + brace.start())
            if tag is None:
                closer = "%}" if brace[0] == "{%" else "#}"
                raise fault(f"this {brace[0]} is never closed by {closer}", where)
            parts.append(("tag", tag[0]))
            where = where._replace(line=where.line + tag[0].count("\n"))
            position = tag.end()
            line_start = source.rfind("\n", 0, position) + 1
        elif dollar:
            part, after = placeholders.read(line, dollar, where)
            if not isinstance(part, str):
                part = f"{OPEN}({part.expression})|_show({part.style}){CLOSE}"
            parts += [("text", line[offset : dollar.start()]), ("text", part)]
            position = line_start + after
        else:
            return [*parts, ("text", line[offset:])], line_end


def _keep_whitespace(tag: str) -> str:
    """Add Jinja's `+` to each end of a tag that has no sign of its own."""
    if re.match(r"\{%[-+]?\s*raw\b", tag):
        tag = re.sub(r"\{%(?=\s*endraw)", "{%+", tag)
    opening, inside, closing = tag[:2], tag[2:-2], tag[-2:]
    left = "" if inside.startswith(("+", "-")) else "+"
    right = "" if inside.endswith(("+", "-")) else "+"
    return f"{opening}{left}{inside}{right}{closing}"
