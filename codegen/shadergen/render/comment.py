"""The ShaderInfo comment: `KEY = value` lines in a comment of the rendered shader."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import fault
from shadergen.languages.language import Language
from shadergen.model.jobs import Text
from shadergen.model.syntax import python_syntax
from shadergen.model.variants import Registration, read_register_for

_KEYS = ("REGISTER_FOR", "TILE_SIZE", "WEIGHT_STORAGE", "BIAS_STORAGE")
# "REGISTER" alone also finds a misspelled REGISTER_FOR.
_STEMS = ("REGISTER", "TILE_SIZE", "WEIGHT_STORAGE", "BIAS_STORAGE")
_MENTIONS = [re.compile(rf"{stem}\w*\s*[=:(\[]") for stem in _STEMS]
_BEFORE_KEY = re.compile(rf"\b(?=(?:{'|'.join(_KEYS)})\w*\s*=(?!=))")
_ENTRY = re.compile(r"([A-Za-z_]\w*)\s*=(?!=)\s*(.*)")
# One to three positive numbers in brackets, with commas between them.
_TILE_SIZE = re.compile(r"[(\[]((?:\s*[1-9][0-9]{0,8}\s*(?:,|(?=[)\]]))){1,3})\s*[)\]]")
_MISWRITTEN = re.compile(r"REGISTER_FOR\s*[:(\[]|(?!REGISTER_FOR\b)REGISTER_?\w{0,3}\s*=\s*[(\[{]")


class Comment(NamedTuple):
    registrations: tuple[Registration, ...] = ()
    tile_size: tuple[int, ...] | None = None
    weight_storage: str | None = None
    bias_storage: str | None = None
    metadata: Mapping[str, str] = {}


def read_comment(text: Text, language: Language, strict: bool) -> Comment:
    """`strict` refuses a TILE_SIZE that is meant as a tuple but is none."""
    if not any(pattern.search(text.text) for pattern in _MENTIONS):
        return Comment()
    registrations: list[Registration] = []
    metadata: dict[str, str] = {}
    known: dict[str, Any] = {}
    for entries in _comments(text, language):
        if not any(key.startswith(_KEYS) for key, _, _ in entries):
            continue
        for key, value, line in entries:
            if key == "REGISTER_FOR":
                where = text.locate(line)
                for op, keys in read_register_for(_literal(value), where):
                    registrations += [Registration(op, each, where) for each in keys]
            elif key == "TILE_SIZE" and (sizes := _tile_size(value)):
                known["tile_size"] = sizes
            elif key == "TILE_SIZE" and strict and value.startswith(("(", "[")):
                hint = "give up to three positive whole numbers, as in (2, 2, 1)"
                raise fault(f"cannot understand TILE_SIZE = {value}", text.locate(line), hint)
            elif key in ("WEIGHT_STORAGE", "BIAS_STORAGE") and value:
                known[key.lower()] = value.split()[0].strip("'\",")
            else:
                metadata[key] = value
    return Comment(tuple(registrations), metadata=metadata, **known)


def _comments(text: Text, language: Language) -> Iterator[list[tuple[str, str, int]]]:
    """For each comment that mentions a known key, its (key, value, line) entries."""
    for start, comment in language.comments(text.text):
        if not any(stem in comment for stem in _STEMS):
            continue
        first = text.text.count("\n", 0, start) + 1
        lines = [
            line.strip().lstrip("/*!").strip() for line in comment.removesuffix("*/").split("\n")
        ]
        entries = []
        for index, line in enumerate(lines):
            if _MISWRITTEN.match(line):
                hint = "write REGISTER_FOR = ('op', ['key'])"
                raise fault("cannot understand REGISTER_FOR", text.locate(first + index), hint)
            # A registration counts wherever on its line it stands.
            parts = _BEFORE_KEY.split(line) if re.search(r"REGISTER_FOR\s*=", line) else [line]
            for entry in filter(None, map(_ENTRY.match, parts)):
                key, value = entry[1], entry[2]
                if key == "REGISTER_FOR":
                    value = _continued(value, lines[index + 1 : index + 50])
                entries.append((key, value.strip(), first + index))
        yield entries


def _continued(value: str, following: list[str]) -> str:
    """With as many of the following lines as it takes to close its brackets."""
    for line in following:
        opened, closed = sum(map(value.count, "([{")), sum(map(value.count, ")]}"))
        if opened <= closed:
            break
        value += f" {line}"
    return value


def _tile_size(value: str) -> tuple[int, ...] | None:
    if not (match := _TILE_SIZE.match(value)):
        return None
    sizes = [int(digits) for digits in re.findall("[0-9]+", match[1])]
    return tuple(sizes + [1] * (3 - len(sizes)))


def _literal(value: str) -> Any:
    """A Python literal in which names may go unquoted; or else the text, which fits no spelling."""

    def convert(node: ast.expr | None) -> Any:
        match node:
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return [convert(item) for item in items]
            case ast.Dict():
                return {
                    str(convert(k)): convert(v) for k, v in zip(node.keys, node.values, strict=True)
                }
            case ast.Name(id=name):
                return None if name == "null" else name
            case ast.BinOp(op=ast.Add()):
                return f"{convert(node.left)}+{convert(node.right)}"
            case ast.Constant():
                return node.value
        raise ValueError

    source = re.sub(r"(\s*//.*|[;,*\s]+)$", "", value[:4000])
    try:
        with python_syntax():
            return convert(ast.parse(source, mode="eval").body)
    except SyntaxError:
        return value
