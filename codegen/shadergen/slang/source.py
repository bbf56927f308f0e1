"""What rendered Slang declares and needs, also in branches that its preprocessor drops."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from shadergen.languages import directives
from shadergen.languages.slang import SHADER_ATTRIBUTE

_MODULE = re.compile(r'\b(__include|import|__import)\s+(?:"([^"\n]+)"|([\w.]+))\s*;')
_TOKEN = re.compile(r'"[^"\n]*"|^[ \t]*#.*|\w+|\S', re.MULTILINE)


class ShaderFunction(NamedTuple):
    name: str
    offset: int  # of its name


class Dependency(NamedTuple):
    spellings: tuple[str, ...]  # the paths that it may mean
    is_imported: bool  # else it becomes a part of the file


def entry_points(text: str) -> Iterator[ShaderFunction]:
    """Each is the last word before the first parenthesis outside the attributes."""
    code = directives.blanked(text, True)
    for attribute in SHADER_ATTRIBUTE.finditer(code):
        depth, name = 1, None
        for token in _TOKEN.finditer(code, attribute.start() + 1):
            depth += (token[0] in "[<") - (token[0] in "]>")
            if depth <= 0 and token[0] in "({;":
                break
            depth = max(depth, 0)
            name = token if not depth and token[0].isidentifier() else name
        if name:
            yield ShaderFunction(name[0], name.start())


def dependencies(text: str) -> Iterator[Dependency]:
    for include in directives.includes(text):
        yield Dependency((include.wanted,), False)
    for keyword, path, dotted in _MODULE.findall(directives.blanked(text, True)):
        stem = path.removesuffix(".slang") or dotted.replace(".", "/")
        spellings = (f"{stem}.slang", f"{stem.replace('_', '-')}.slang", path)
        yield Dependency(tuple(filter(None, dict.fromkeys(spellings))), keyword != "__include")
