"""Parameter values: how they are read from text, and how they are spelled in a shader."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,100}|[0-9]{1,100})")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")
_ADDRESS = re.compile(
    r"<(?:function|(?:bound|built-in) method|[\w.]+ object)\b.{0,200}? at 0x[0-9a-f]+>", re.I
)


class WrittenNumber:
    """A number that prints as its author wrote it."""

    text: str

    def __repr__(self) -> str:
        return self.text

    __str__ = __repr__


class _WrittenInt(WrittenNumber, int):
    pass


class _WrittenFloat(WrittenNumber, float):
    pass


def read_scalar(text: str) -> Any:
    """The value of unquoted text."""
    number: WrittenNumber
    if _INTEGER.fullmatch(text):
        number = _WrittenInt(text, 16 if "x" in text.lower() else 10)
    elif _FLOAT.fullmatch(text):
        number = _WrittenFloat(text)
    elif text.lower() in ("true", "false"):
        return text.lower() == "true"
    else:
        return None if text in ("", "~", "null", "Null", "NULL") else text
    number.text = text
    return number


def read_switch(text: str) -> bool:
    """The value of an environment variable that turns something on."""
    return text.lower() not in ("", "0", "false", "no", "off")


def spell(value: Any) -> str:
    """A value as GLSL text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return ", ".join(map(spell, value))
    if isinstance(value, dict) and value and all(item is None for item in value.values()):
        raise TypeError("YAML read this value's braces as a mapping: put the value in quotes")
    if value is None or isinstance(value, (int, float, tuple, dict)):
        return str(value)
    if callable(value):
        raise TypeError("this is a function: call it, as in ${name(...)}")
    raise TypeError(f"a {type(value).__name__} has no spelling in GLSL: make it a list or text")


def refuse_address(text: str) -> str:
    """Python prints a function or an iterator with its address, which differs in each run."""
    if ">" in text and _ADDRESS.search(text):
        raise TypeError("a function or an iterator has no text: call it, or make it a list")
    return text


def label(value: Any) -> str:
    """A value from YAML, in a name or a message, where anything will do."""
    if isinstance(value, list):
        return ", ".join(map(label, value))
    return str(value) if isinstance(value, dict) else spell(value)


def fresh(value: Any) -> Any:
    """A copy made of plain containers, which a template may change without harm to others."""
    if isinstance(value, list):
        return [fresh(item) for item in value]
    if isinstance(value, tuple):
        return tuple(map(fresh, value))
    if isinstance(value, dict):
        return {key: fresh(item) for key, item in value.items()}
    return value


def to_json(value: Any) -> Any:
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def is_plain(value: Any) -> bool:
    """Whether it is data, as a file or a flag gives it."""
    if type(value) in (list, tuple, dict):
        return all(map(is_plain, value.items() if type(value) is dict else value))
    return type(value) in (str, int, float, bool, type(None)) or isinstance(value, WrittenNumber)
