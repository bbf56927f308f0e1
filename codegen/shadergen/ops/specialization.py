"""The specialization constants that an op gives a shader, as far as no call decides them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from shadergen.ops.definition import Op, Step
from shadergen.ops.formulas import Formula
from shadergen.ops.plan import Shape, Values, compute
from shadergen.ops.shapes import own_names, reads
from shadergen.registry.interface import Interface


def known_values(op: Op, first_params: Mapping[str, Any], params: Mapping[str, Any]) -> Values:
    """What a step's formulas can read before any call, with attrs at their defaults.

    `params` are those of the step's shader. The op's sizes read those of the first step's.
    """
    own = own_names(op)

    def numbers(given: Mapping[str, Any]) -> Values:
        return {n: value for n, value in given.items() if n not in own and isinstance(value, int)}

    known = numbers(first_params)
    known.update({a.name: a.default for a in op.attrs if a.default is not None and not a.fills})
    for tensor in op.inputs:
        if (shape := _try(op, tensor.dims, known)) is not None:
            known[tensor.name] = shape
    for name, formula in op.sizes.items():
        if size := _try(op, [formula], known):
            known[name] = size[0]
    for tensor in op.tensors:
        if (shape := _try(op, tensor.dims, known)) is not None:
            known[tensor.name] = shape
    return {**numbers(params), **{name: known[name] for name in known if name in own}}


def known_constants(op: Op, step: Step, interface: Interface, values: Values) -> dict[int, Any]:
    """By specialization id. One that depends on a call's shapes is left out."""
    formulas: dict[int | None, Formula] = {
        constant.id: step.constants[constant.name][0]
        for constant in interface.spec_constants
        if step.constants.get(constant.name)
    }
    formulas.update(zip(interface.local_size_ids, step.local_size, strict=False))
    return {
        number: value[0]
        for number, formula in formulas.items()
        if number is not None and (value := _try(op, [formula], values))
    }


def _try(op: Op, formulas: Iterable[Formula], values: Values) -> Shape | None:
    if all(name in values for formula in formulas for name, _ in reads(formula)):
        with suppress(ValueError):  # a call reports a formula that fails, with its values
            return compute(op, formulas, values)
    return None
