"""shadergen's own preset, and the functions that its templates can call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shadergen.model.dtypes import dtype, require
from shadergen.presets import Preset


def extensions(*dtypes: str) -> str:
    """The `#extension` lines for storing these dtypes in buffers and computing with them."""
    types = [dtype(name) for name in dtypes]
    needed = [name for t in types for name in (*t.storage_extensions, *t.arithmetic_extensions)]
    return "\n".join(require(list(dict.fromkeys(needed))))


class BindingCounter:
    """`next_binding` in a template."""

    def __init__(self) -> None:
        self._calls = 0

    def __call__(self) -> int:
        self._calls += 1
        return self._calls - 1

    def __repr__(self) -> str:
        return "next_binding"

    @staticmethod
    def was_called(counter: object) -> bool:
        return isinstance(counter, BindingCounter) and counter._calls > 0


def error(message: str) -> None:
    raise ValueError(message)


HELPERS: dict[str, Any] = {
    "scalar_type": lambda name: dtype(name).scalar,
    "vector_type": lambda name, size=4: dtype(name).vector(size),
    "image_format": lambda name: dtype(name).image_format,
    "extensions": extensions,
    "error": error,
}


class Default(Preset):
    variables = HELPERS

    def complete(self, values: dict[str, Any], shared: Mapping[str, Any], params_file: str) -> None:
        values.setdefault("next_binding", BindingCounter())
