"""What rendered Slang declares and needs, also in branches that its preprocessor drops."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from shadergen.languages import directives
from shadergen.languages.slang import SHADER_ATTRIBUTE

_MODULE = re.compile(r'\b(__include|import|__import)\s+(?:"([^"\n]+)"|([\w.]+))\s*;')
_BRACE = re.compile(r"(?:\b(?:namespace|struct)\s+([\w.]+(?:::\w+)*)[^{};]*)?\{|\}")
_TOKEN = re.compile(r'"[^"\n]*"|^[ \t]*#.*|\w+|\S', re.MULTILINE)


class ShaderFunction(NamedTuple):
    name: str  # with its namespaces
    offset: int  # of its name
    is_conditional: bool  # it stands within an #if


class Dependency(NamedTuple):
    spellings: tuple[str, ...]  # the paths that it may mean
    is_imported: bool  # else it becomes a part of the file


def entry_points(text: str) -> Iterator[ShaderFunction]:
    code = directives.blanked(text, True)
    for attribute in SHADER_ATTRIBUTE.finditer(code):
        if name := _function_after(code, attribute.start() + 1):
            before = [
                each.name for each in directives.directives(text) if each.start < name.start()
            ]
            depth = sum(each.startswith("if") for each in before) - before.count("endif")
            path = "::".join([*_scopes(code, name.start()), name[0]])
            yield ShaderFunction(path, name.start(), depth > 0)


def _function_after(code: str, start: int) -> re.Match[str] | None:
    """From within an attribute: the word before the last parenthesis of what is declared."""
    brackets, angles, word, name = 1, 0, None, None
    for token in _TOKEN.finditer(code, start):
        if not brackets:
            if token[0] in ("{", ";"):
                break
            angles += (token[0] == "<") - (token[0] == ">")
            word = token if not angles and token[0].isidentifier() else word
            name = word if not angles and token[0] == "(" else name
        brackets += (token[0] in ("[", "(")) - (token[0] in ("]", ")"))
    return name


def _scopes(code: str, end: int) -> list[str]:
    """The namespaces and structs that are open there."""
    found: list[str] = []
    for brace in _BRACE.finditer(code, 0, end):
        found = found[:-1] if brace[0] == "}" else [*found, brace[1] or ""]
    return [each.replace(".", "::") for each in found if each]


def dependencies(text: str) -> Iterator[Dependency]:
    for include in directives.includes(text):
        yield Dependency((include.wanted,), False)
    for each in directives.directives(text):  # for an `#include NAME`
        if each.name == "define" and (value := re.fullmatch(r'\w+\s+"([^"]+)"', each.rest)):
            yield Dependency((value[1],), True)
    for keyword, path, dotted in _MODULE.findall(directives.blanked(text, True)):
        stem = path.removesuffix(".slang") or dotted.replace(".", "/")
        spellings = (f"{stem}.slang", f"{stem.replace('_', '-')}.slang", path)
        yield Dependency(tuple(filter(None, dict.fromkeys(spellings))), keyword != "__include")
