"""Checks of an op definition by itself, and against its backward op."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Mapping

from shadergen.diagnostics import Report, suggest
from shadergen.ops import shapes
from shadergen.ops.definition import Op, Tensor, spread
from shadergen.ops.formulas import float_operands, is_float


def check_definition(op: Op, ops: Mapping[str, Op], report: Report) -> None:
    bound = [part.binds for _, parts in shapes.input_parts(op) for part in parts if part.binds]
    tensors = [tensor.name for tensor in op.tensors]
    declared = Counter([*tensors, *(attr.name for attr in op.attrs), *op.sizes, *bound])
    for name, count in declared.items():
        if count > 1:
            report.error(f"{op.name} uses the name '{name}' for two things", op.where())
    for name in op.static:
        if name not in (*bound, *op.sizes):
            report.error(f"static: unknown size '{name}'", op.where("static"), suggest(name, bound))
    for name in _except(op.ranks, {spread(dim) for t in op.inputs for dim in t.dims}):
        report.error(f"ranks: no input has the sizes *{name}", op.where("ranks", name))
    for name in _except(op.types, {tensor.dtype for tensor in op.inputs}):
        report.error(
            f"no input has the type {name}, so nothing decides it", op.where("types", name)
        )
    for attr in op.attrs:
        if attr.fills and attr.fills not in tensors[: len(op.inputs)]:
            report.error(f"fills: '{attr.fills}' is no input", op.where("attrs", attr.name))
    inputs = tensors[: len(op.inputs)]
    for key, names in (("updates", op.updates), ("draw", op.draw)):
        for name in _except(names, inputs):
            report.error(f"{key}: '{name}' is no input", op.where(key, name), suggest(name, inputs))
    _check_draws(op, report)
    for index, step in enumerate(op.steps):
        for name in _except(step.bindings, tensors):
            where = op.where("steps", index, "bindings", name)
            report.error(f"bindings: unknown tensor '{name}'", where, suggest(name, tensors))
    _check_formulas(op, report)
    if op.backward is not None and op.updates:
        report.error("an op that updates its inputs can have no backward op", op.where("backward"))
    elif op.backward is not None:
        if op.backward in ops:
            _check_backward(op, ops[op.backward], report)
        else:
            message = f"the backward op '{op.backward}' is not defined"
            report.error(message, op.where("backward"), report.suggest(op.backward, ops))


def _except(names: Iterable[str], known: Container[object]) -> list[str]:
    """In the order of the definition; the order of a set would vary from run to run."""
    return [name for name in names if name not in known]


def _check_formulas(op: Op, report: Report) -> None:
    """Names that the op does not define may be parameters, which the shaders must then have."""
    own = shapes.own_names(op)
    floats = {attr.name for attr in op.attrs if attr.type == "float"}
    placed = [(formula, path, op.where(*path)) for formula, path in shapes.op_formulas(op)]
    for index, step in enumerate(op.steps):
        for seen in (op.under(index, rule) for rule in (None, *step.shaders)):
            placed += [
                (f, path, seen.where(*path)) for f, path in shapes.step_formulas(seen, index)
            ]
    for formula, path, where in placed:
        later = _not_known_yet(op, path)
        for name, as_shape in shapes.reads(formula):
            if name in later:
                report.error(f"'{name}' is not known yet where this formula is computed", where)
            elif as_shape and not own.get(name):
                hint = suggest(name, (other for other in own if own[other]))
                report.error(f"'{name}' is neither a tensor nor a list of sizes", where, hint)
            elif own.get(name) and not as_shape:
                report.error(f"'{name}' is a shape, not a number", where, f"use numel({name})")
        for operator in float_operands(formula.tree, floats):
            report.error(
                f"{operator} takes whole numbers, but '{formula.text}' gives it a float", where
            )
        if not _takes_floats(path) and is_float(formula.tree, floats):
            report.error(f"'{formula.text}' must be a whole number", where)


def _check_draws(op: Op, report: Report) -> None:
    own = {"inf": False, "nan": False, **shapes.own_names(op)}
    for tensor, draw in op.draw.items():
        for formula in filter(None, (draw.low, draw.high, *draw.also)):
            for name, as_shape in shapes.reads(formula):
                if own.get(name) != as_shape:
                    message = f"draw: '{name}' is no {'shape' if as_shape else 'size or attr'}"
                    report.error(message, op.where("draw", tensor), suggest(name, own))


def _takes_floats(path: tuple[object, ...]) -> bool:
    return (path[2] if path[0] == "steps" else path[0]) in ("requires", "constants")


def _not_known_yet(op: Op, path: tuple[object, ...]) -> set[str]:
    """The names that get their values only after the formula at this path is computed."""
    section = path[0]
    results = {tensor.name for tensor in (*op.outputs, *op.temporaries)}
    if section == "ranks":
        given = {tensor.name for tensor in op.inputs} | {attr.name for attr in op.attrs}
        return shapes.own_names(op).keys() - given
    if section == "sizes":
        sizes = list(op.sizes)
        position = sizes.index(str(path[1]))
        return results | set(sizes[position:])
    return results if section in ("inputs", "outputs", "temporaries") else set()


def _check_backward(op: Op, backward: Op, report: Report) -> None:
    def refuse(problem: str, section: str, name: str, hint: str = "") -> None:
        message = f"{backward.name} does not fit as the backward op of {op.name}: {problem}"
        report.error(message, backward.where(section, name), hint)

    offered = {t.name: t for t in (*op.inputs, *op.outputs)}
    offered.update({f"grad_{t.name}": t for t in op.outputs})
    gradients = {f"grad_{t.name}": t for t in op.inputs}
    meanings: dict[str, str] = {}
    for section, allowed in (("inputs", offered), ("outputs", gradients)):
        for tensor in getattr(backward, section):
            original = allowed.get(tensor.name)
            if original is None:
                hint = f"its {section} must be among {', '.join(allowed)}"
                refuse(f"it cannot have the tensor '{tensor.name}'", section, tensor.name, hint)
            elif not _same_shape(tensor, original, meanings):
                refuse(
                    f"{tensor.name} is {tensor}, but {original.name} is {original}",
                    section,
                    tensor.name,
                )
            elif missing := _dtypes(op, original) - _dtypes(backward, tensor):
                refuse(
                    f"{tensor.name} cannot be {', '.join(sorted(missing))}", section, tensor.name
                )
    given = {attr.name: attr.type for attr in op.attrs}
    for attr in backward.attrs:
        fits = given[attr.name] == attr.type if attr.name in given else attr.default is not None
        if not fits:
            refuse(f"{op.name} has no {attr.type} attr '{attr.name}'", "attrs", attr.name)


def _dtypes(op: Op, tensor: Tensor) -> set[str]:
    return set(op.types.get(tensor.dtype, [tensor.dtype]))


def _same_shape(tensor: Tensor, original: Tensor, meanings: dict[str, str]) -> bool:
    """As far as names can tell: the ranks agree, and no name stands for two different sizes."""
    if any(map(spread, (*tensor.dims, *original.dims))):
        return True
    if len(tensor.dims) != len(original.dims):
        return False
    for ours, theirs in zip(tensor.dims, original.dims, strict=True):
        if isinstance(ours.tree, str) and isinstance(theirs.tree, str):
            first_meaning = meanings.setdefault(ours.text, theirs.text)
            if first_meaning != theirs.text:
                return False
    return True
