"""Checks what a caller gives an op, before anything reaches the device."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.diagnostics import suggest
from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Attr, Op


def signature(op: Op) -> str:
    attrs = [a.name if a.default is None else f"{a.name}={a.default}" for a in op.attrs]
    inputs = [f"{tensor.name}: {tensor}" for tensor in op.inputs]
    outputs = ", ".join(f"{tensor.name}: {tensor}" for tensor in op.outputs)
    return f"{op.name}({', '.join([*inputs, *attrs])}) -> {outputs or None}"


def bind(
    op: Op, positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The inputs in order, and the attrs that were given, unchecked. Raises TypeError."""
    names = op.arguments
    if len(positional) > len(names):
        raise TypeError(f"got {len(positional)} arguments for {signature(op)}")
    given = dict(zip(names, positional, strict=False))
    for name, value in named.items():
        if name in given:
            raise TypeError(f"{op.name}: '{name}' was given twice")
        if name not in names:
            raise TypeError(f"{op.name} has no argument '{name}'; {suggest(name, names)}")
        given[name] = value
    required = [*names[: len(op.inputs)], *(a.name for a in op.attrs if a.default is None)]
    if missing := [name for name in required if name not in given]:
        raise TypeError(f"missing {', '.join(map(repr, missing))} for {signature(op)}")
    return [given.pop(tensor.name) for tensor in op.inputs], given


def read_attrs(op: Op, given: Mapping[str, Any], open_sizes: bool = False) -> dict[str, Any]:
    return {a.name: _attr(op, a, given[a.name], open_sizes) for a in op.attrs if a.name in given}


def _attr(op: Op, attr: Attr, value: Any, open_sizes: bool) -> Any:
    if attr.type == "shape":
        sizes = [value] if isinstance(value, numbers.Integral) else value
        return read_shape(sizes, f"{op.name}: {attr.name}", open_sizes)
    truth = isinstance(value, bool | np.bool_)
    if attr.type == "bool" and truth:
        return bool(value)
    if attr.type == "int" and isinstance(value, numbers.Integral) and not truth:
        return int(value)
    if attr.type == "float" and isinstance(value, numbers.Real) and not truth:
        return float(value)
    raise TypeError(f"{op.name}: {attr.name} must be of type {attr.type}, not {value!r}")


def read_shape(value: Any, label: str, open_sizes: bool = False) -> tuple[Any, ...]:
    try:
        return tuple(None if s is None and open_sizes else operator.index(s) for s in value)
    except TypeError:
        sizes = "whole numbers or None" if open_sizes else "whole numbers"
        raise TypeError(f"{label} must be a sequence of {sizes}, not {value!r:.80}") from None


def choose_types(op: Op, dtypes: Iterable[str]) -> dict[str, str]:
    """The type variables, given NumPy's name for the dtype of each input. Raises TypeError."""
    typing: dict[str, str] = {}
    deciders: dict[str, str] = {}
    for tensor, given in zip(op.inputs, dtypes, strict=True):
        variable = tensor.dtype
        choices = [typing[variable]] if variable in typing else op.types.get(variable, [variable])
        match = next((choice for choice in choices if DTYPES[choice].numpy == given), None)
        if match is None:
            expected = " or ".join(DTYPES[choice].numpy for choice in choices)
            like = f", as {deciders[variable]} is" if variable in deciders else ""
            raise TypeError(f"{op.name}: {tensor.name} is {given}, but must be {expected}{like}")
        if variable in op.types:
            typing[variable] = match
            deciders.setdefault(variable, tensor.name)
    return typing
