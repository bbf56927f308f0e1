"""The functions that every template of the default preset can call."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from shadergen.model.dtypes import dtype


def require(extensions: list[str]) -> list[str]:
    return [f"#extension {name} : require" for name in extensions]


def extensions(*dtypes: str) -> str:
    """The `#extension` lines for storing these dtypes in buffers and computing with them."""
    types = [dtype(name) for name in dtypes]
    needed = [name for t in types for name in (*t.storage_extensions, *t.arithmetic_extensions)]
    return "\n".join(require(list(dict.fromkeys(needed))))


def binding_counter() -> Callable[[], int]:
    numbers = itertools.count()
    return lambda: next(numbers)


def error(message: str) -> None:
    raise ValueError(message)


HELPERS: dict[str, Any] = {
    "scalar_type": lambda name: dtype(name).scalar,
    "vector_type": lambda name, size=4: dtype(name).vector(size),
    "image_format": lambda name: dtype(name).image_format,
    "extensions": extensions,
    "error": error,
}
