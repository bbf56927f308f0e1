"""From the shapes of an op's inputs to those of its outputs, and its work sizes.

Its twin is the generated C++ `ops` header. A size may be None (open: not known yet), or one of
PyTorch's symbolic integers, which is why nothing here calls int() on a size.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.ops.definition import Op, Tensor, spread
from shadergen.ops.formulas import Formula, Overflow, Tree, evaluate, numel
from shadergen.ops.shapes import InputDim, input_parts, reads, split_requires

Shape = tuple[Any, ...]
Values = dict[str, Any]


class StepPlan(NamedTuple):
    global_size: Shape
    local_size: Shape
    constants: dict[str, tuple[Any, ...]]


class Plan(NamedTuple):
    outputs: dict[str, Shape]
    temporaries: dict[str, Shape]
    flops: int | None
    steps: tuple[StepPlan, ...]


def plan(
    op: Op,
    shapes: Mapping[str, Sequence[Any]],
    attrs: Mapping[str, Any],
    params: Sequence[Mapping[str, Any]],
) -> Plan:
    """`params` holds the parameters of each step's shader. Raises ValueError.

    `op` is as those shaders see it (`Op.for_shaders`).
    """
    own = solve(op, shapes, attrs, params[0])
    steps = []
    for step, given in zip(op.steps, params, strict=True):
        values = {**given, **own}
        _require(op, step.requires, values)
        global_size = compute(op, step.global_size, values)
        local_size = compute(op, step.local_size, values)
        if _below(global_size, 0) or _below(local_size, 1):
            sizes = f"global {global_size} and local {local_size}"
            raise ValueError(f"{op.name}: the work sizes would be {sizes}")
        constants = {name: compute(op, parts, values) for name, parts in step.constants.items()}
        steps.append(StepPlan(global_size, local_size, constants))
    return Plan(
        outputs={tensor.name: own[tensor.name] for tensor in op.outputs},
        temporaries={tensor.name: own[tensor.name] for tensor in op.temporaries},
        flops=compute(op, [op.flops], {**params[0], **own})[0] if op.flops else None,
        steps=tuple(steps),
    )


def solve(
    op: Op, shapes: Mapping[str, Sequence[Any]], attrs: Mapping[str, Any], params: Mapping[str, Any]
) -> Values:
    """The value of each name that the op defines: attrs, sizes, and the shapes of tensors."""
    own: Values = {tensor.name: tuple(shapes[tensor.name]) for tensor in op.inputs}
    for attr in op.attrs:
        value = attrs.get(attr.name, attr.default)
        if value is None:
            raise ValueError(f"{op.name}: the attr '{attr.name}' has no default")
        own[attr.name] = tuple(value) if attr.type == "shape" else value

    def known() -> Values:
        return {**params, **own}

    early, late = split_requires(op)
    _require(op, early, known())
    inputs = input_parts(op)
    for tensor, parts in inputs:
        _match(op, tensor, parts, own, params)
    for attr in op.attrs:
        if attr.fills:
            try:
                own[attr.name] = _fill(own[attr.name], evaluate(["numel", attr.fills], own))
            except Overflow as error:
                raise ValueError(f"{op.name}: filling in {attr.name} {error}") from None
    for name, formula in op.sizes.items():
        own[name] = compute(op, [formula], known())[0]
    for tensor, _ in inputs:
        _compare(op, tensor, known())
    _check_static(op, own)
    for tensor in (*op.outputs, *op.temporaries):
        own[tensor.name] = compute(op, tensor.dims, known())
    _require(op, late, known())
    for tensor in (*op.outputs, *op.temporaries):
        if _below(own[tensor.name], 0):
            raise ValueError(f"{op.name}: {tensor.name} would have the shape {own[tensor.name]}")
    return own


def compute(op: Op, formulas: Iterable[Formula], values: Values) -> Shape:
    """The values of formulas, with each `*S` spread out."""
    result: list[Any] = []
    for formula in formulas:
        name = spread(formula)
        result += values[name] if name else [_evaluate(op, formula.tree, formula.text, values)]
    return tuple(result)


def _evaluate(op: Op, tree: Tree, text: str, values: Values) -> Any:
    try:
        value = evaluate(tree, values)
    except ZeroDivisionError:
        raise ValueError(f"{op.name}: '{text}' divides by zero") from None
    except Overflow as error:
        raise ValueError(f"{op.name}: '{text}' {error}") from None
    return int(value) if isinstance(value, bool) else value


def _below(sizes: Shape, least: int) -> bool:
    return any(size is not None and size < least for size in sizes)


def _where(formulas: Iterable[Formula], values: Values) -> str:
    names = dict.fromkeys(name for formula in formulas for name, _ in reads(formula))
    facts = ", ".join(f"{name} = {values[name]}" for name in names if name in values)
    return f", where {facts}" if facts else ""


def unmet(op: Op, conditions: Iterable[Formula], values: Values) -> str:
    """The first condition that fails, with its values; empty if none is known to."""
    for condition in conditions:
        holds = _evaluate(op, condition.tree, condition.text, values)
        if holds is not None and not holds:
            return f"requires {condition.text}{_where([condition], values)}"
    return ""


def _require(op: Op, conditions: Iterable[Formula], values: Values) -> None:
    if problem := unmet(op, conditions, values):
        raise ValueError(f"{op.name} {problem}")


def _misfit(op: Op, tensor: Tensor, values: Values) -> ValueError:
    expected = f"{tensor}{_where(tensor.dims, values)}"
    return ValueError(
        f"{op.name}: {tensor.name} has the shape {values[tensor.name]}, but must be {expected}"
    )


def _match(
    op: Op, tensor: Tensor, parts: list[InputDim], own: Values, params: Mapping[str, Any]
) -> None:
    """Give the input's names their values. A later input can settle a size that was open."""
    before, shape, at = dict(own), own[tensor.name], 0
    for part in parts:
        count = 1
        if part.length is not None:
            count = _evaluate(op, part.length, f"the length of {part.dim.text}", {**params, **own})
        if count is None or not 0 <= count <= len(shape) - at:
            raise _misfit(op, tensor, before)
        taken, at = shape[at : at + count], at + count
        many = spread(part.dim)
        if part.binds:
            own[part.binds] = taken if many else taken[0]
        elif many:
            pairs = zip(own[many], taken, strict=True)
            own[many] = tuple(new if old is None else old for old, new in pairs)
        elif part.dim.text in own and own[part.dim.text] is None:
            own[part.dim.text] = taken[0]
    if at != len(shape) or _below(shape, 0):
        raise _misfit(op, tensor, before)


def _compare(op: Op, tensor: Tensor, values: Values) -> None:
    pairs = zip(values[tensor.name], compute(op, tensor.dims, values), strict=True)
    if any(given is not None and due is not None and given != due for given, due in pairs):
        raise _misfit(op, tensor, values)


def _fill(shape: Shape, count: Any) -> Shape:
    """With its -1 replaced by the size that makes `count` elements."""
    at = next((axis for axis, size in enumerate(shape) if size == -1), None)
    if at is None:
        return shape
    before, after = shape[:at], shape[at + 1 :]
    if count is None or any(size is None for size in shape):
        return (*before, None, *after)
    others = numel((*before, *after))
    return (*before, count // others, *after) if others > 0 else shape


def _check_static(op: Op, own: Values) -> None:
    for name in op.static:
        value = own[name]
        if any(size is None for size in (value if isinstance(value, tuple) else [value])):
            holders = (t for t in op.inputs if any(d.text.lstrip("*") == name for d in t.dims))
            place = next((f" of {tensor.name} ({tensor})" for tensor in holders), "")
            raise ValueError(f"{op.name}: the size {name}{place} is static, so it cannot be open")
