"""A library's ops as PyTorch custom operators. Tensors pass through the host."""

from __future__ import annotations

import keyword
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import torch

from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op
from shadergen.ops.plan import solve
from shadergen.runtime import arguments
from shadergen.runtime.selection import Case

if TYPE_CHECKING:
    from shadergen.runtime.library import Library
    from shadergen.runtime.ops import Operator

__all__ = ["register"]
_SCHEMA_TYPES = {"int": "int", "float": "float", "bool": "bool", "shape": "SymInt[]"}
# Besides Python's keywords, which no definition can use, a schema's parser reserves these.
_SCHEMA_WORDS = ("Ellipsis", "NoneType")
# `torch.ops.<namespace>.name` is the name of the namespace.
_RESERVED_OPS = ("name", *_SCHEMA_WORDS)


def register(lib: Library, namespace: str) -> Any:
    """Define each op as `torch.ops.<namespace>.<op>`, and give `torch.ops.<namespace>`.

    Registering a namespace again replaces its ops. An op whose name PyTorch reserves gets the
    suffix `_op`, and such an argument gets `_arg`.
    """
    space = _namespace(namespace)
    names = {name: _usable(name, _RESERVED_OPS, "_op", lib.ops) for name in lib.ops}
    for name, operator in lib.ops.items():
        custom = _define(operator, f"{namespace}::{names[name]}")
        if backward := operator.definition.backward:
            definition = lib[backward].definition
            _differentiate(custom, operator.definition, definition, space, names[backward])
    return space


def _namespace(name: str) -> Any:
    if not name.isidentifier() or not name.isascii():
        raise ValueError(f"a namespace must be an identifier in ASCII, not {name!r}")
    space = getattr(torch.ops, name)
    if keyword.iskeyword(name) or name in _SCHEMA_WORDS or type(space) is not type(torch.ops.aten):
        raise ValueError(f"PyTorch reserves the name {name!r}; choose another namespace")
    return space


def _usable(name: str, reserved: Collection[str], suffix: str, taken: Collection[str]) -> str:
    """The suffix is no bare underscore, by which PyTorch marks what works in place."""
    if name in reserved:
        while name in taken:
            name += suffix
    return name


def _schema(op: Op) -> str:
    names = {name: _usable(name, _SCHEMA_WORDS, "_arg", op.arguments) for name in op.arguments}
    parts = [
        f"Tensor{f'(a{index}!)' * (tensor.name in op.updates)} {names[tensor.name]}"
        for index, tensor in enumerate(op.inputs)
    ]
    # A schema gives defaults only to its last arguments.
    required = max((i for i, attr in enumerate(op.attrs) if attr.default is None), default=-1)
    for index, attr in enumerate(op.attrs):
        default = f"={attr.default!r}" if index > required else ""
        parts.append(f"{_SCHEMA_TYPES[attr.type]} {names[attr.name]}{default}")
    results = ", ".join(["Tensor"] * len(op.outputs))
    return f"({', '.join(parts)}) -> {results if len(op.outputs) == 1 else f'({results})'}"


def _typing(op: Op, tensors: Sequence[Any]) -> dict[str, str]:
    return arguments.choose_types(op, (str(t.dtype).removeprefix("torch.") for t in tensors))


def _home(tensors: Sequence[Any]) -> Any:
    return tensors[0].device if tensors else "cpu"


def _define(operator: Operator, name: str) -> Any:
    op = operator.definition

    def packed(results: list[Any]) -> Any:
        return tuple(results) if len(results) > 1 else next(iter(results), None)

    def real(*positional: Any, **named: Any) -> Any:
        tensors, attrs = arguments.bind(op, positional, named)
        _typing(op, tensors)  # NumPy lacks some of PyTorch's dtypes, and would not name the input
        given = [tensor.numpy(force=True) for tensor in tensors]
        results = operator(*given, **attrs)
        for declared, tensor, array in zip(op.inputs, tensors, given, strict=True):
            if declared.name in op.updates and array.ctypes.data != tensor.data_ptr():
                tensor.copy_(torch.from_numpy(array))  # it is not on the host
        arrays = [results] if len(op.outputs) == 1 else results or []
        return packed([torch.from_numpy(array).to(_home(tensors)) for array in arrays])

    def fake(*positional: Any, **named: Any) -> Any:
        tensors, attrs = arguments.bind(op, positional, named)
        typing = _typing(op, tensors)
        shapes = {t.name: given.shape for t, given in zip(op.inputs, tensors, strict=True)}
        values = solve(op, shapes, attrs, operator.shaders(typing, Case(shapes, attrs))[0].params)
        results = [
            torch.empty(
                values[t.name],
                dtype=getattr(torch, DTYPES[t.dtype_in(typing)].numpy),
                device=_home(tensors),
            )
            for t in op.outputs
        ]
        return packed(results)

    mutated = [_usable(each, _SCHEMA_WORDS, "_arg", op.arguments) for each in op.updates]
    custom = torch.library.custom_op(name, real, mutates_args=mutated, schema=_schema(op))
    custom.register_fake(fake)
    return custom


def _differentiate(custom: Any, op: Op, backward: Op, space: Any, backward_name: str) -> None:
    """The backward op goes through `torch.ops` too, so that torch.compile can trace it."""
    grads = [f"grad_{tensor.name}" for tensor in op.outputs]
    saved = [tensor.name for tensor in backward.inputs if tensor.name not in grads]

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        tensors, ctx.attrs = arguments.bind(op, inputs, {})
        tensors += output if len(op.outputs) > 1 else [output]
        by_name = dict(zip((t.name for t in (*op.inputs, *op.outputs)), tensors, strict=True))
        ctx.save_for_backward(*(by_name[name] for name in saved))

    def gradients(ctx: Any, *given: Any) -> tuple[Any, ...]:
        known = dict(zip([*saved, *grads], [*ctx.saved_tensors, *given], strict=True))
        attrs = [ctx.attrs.get(attr.name, attr.default) for attr in backward.attrs]
        results = getattr(space, backward_name)(*(known[t.name] for t in backward.inputs), *attrs)
        results = results if len(backward.outputs) > 1 else [results]
        found = {t.name: result for t, result in zip(backward.outputs, results, strict=True)}
        for tensor, needed in zip(op.inputs, ctx.needs_input_grad, strict=False):
            if needed and f"grad_{tensor.name}" not in found:  # None would pass for zero
                raise RuntimeError(f"{backward.name} has no output grad_{tensor.name}")
        by_input = [found.get(f"grad_{tensor.name}") for tensor in op.inputs]
        return (*by_input, *[None] * (len(ctx.needs_input_grad) - len(by_input)))

    custom.register_autograd(gradients, setup_context=setup_context)
