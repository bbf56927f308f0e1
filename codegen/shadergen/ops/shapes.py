"""How an op's input shapes give its sizes their values: one recipe for Python and for C++."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import fault
from shadergen.ops import formulas
from shadergen.ops.definition import Op, Tensor, spread
from shadergen.ops.formulas import Formula, Tree

Placed = tuple[Formula, tuple[object, ...]]  # a formula, and its path in the definition


class InputDim(NamedTuple):
    """One entry of an input's shape."""

    dim: Formula
    length: Tree | None  # how many sizes a `*S` takes; None for a single size
    binds: str | None  # the name that gets its value here; otherwise the value is compared


def input_parts(op: Op) -> list[tuple[Tensor, list[InputDim]]]:
    known = {*op.sizes, *(attr.name for attr in op.attrs)}
    result = []
    for tensor in op.inputs:
        lists = [name for name in map(spread, tensor.dims) if name]
        lengths: dict[str, Tree] = {name: ["rank", name] for name in lists if name in known}
        lengths.update({n: op.ranks[n].tree for n in lists if n in op.ranks and n not in known})
        free = [name for name in lists if name not in lengths]
        if len(free) > 1:
            hint = f"give the length of all but one under `ranks`, as in {free[0]}: 2"
            message = f"the sizes of {tensor.name} can be split among its lists in several ways"
            raise fault(message, op.where("inputs", tensor.name), hint)
        # The one list without a length takes the sizes that all else leaves over.
        rest: Tree = ["-", ["rank", tensor.name], len(tensor.dims) - len(lists)]
        for name in lists:
            if name in lengths:
                rest = ["-", rest, lengths[name]]

        parts = []
        for dim in tensor.dims:
            many = spread(dim)
            bare = many or (dim.tree if isinstance(dim.tree, str) else None)  # a name by itself
            binds = None
            if bare and bare not in known:
                binds = bare
                known.add(bare)
            parts.append(InputDim(dim, lengths.get(many, rest) if many else None, binds))
        result.append((tensor, parts))
    return result


def split_requires(op: Op) -> tuple[list[Formula], list[Formula]]:
    """Conditions on attrs and ranks alone, which are checked before the shapes; and the others."""
    early = {attr.name for attr in op.attrs if not attr.fills} | {t.name for t in op.inputs}
    first = [r for r in op.requires if all(name in early for name, _ in formulas.names(r.tree))]
    return first, [condition for condition in op.requires if condition not in first]


def own_names(op: Op) -> dict[str, bool]:
    """Each name that the op defines, and whether it is a shape. Others are shader parameters."""
    names = dict.fromkeys(op.sizes, False)
    names.update({attr.name: attr.type == "shape" for attr in op.attrs})
    for _, parts in input_parts(op):
        names.update({part.binds: part.length is not None for part in parts if part.binds})
    names.update({tensor.name: True for tensor in op.tensors})
    return names


def op_formulas(op: Op) -> list[Placed]:
    """The formulas outside the steps, each with its path in the definition."""
    found: list[Placed] = []
    for section in ("inputs", "outputs", "temporaries"):
        for tensor in getattr(op, section):
            found += [(dim, (section, tensor.name)) for dim in tensor.dims]
    found += [(formula, ("ranks", name)) for name, formula in op.ranks.items()]
    found += [(formula, ("sizes", name)) for name, formula in op.sizes.items()]
    found += [(formula, ("requires", index)) for index, formula in enumerate(op.requires)]
    if op.flops:
        found.append((op.flops, ("flops",)))
    return found


def step_formulas(op: Op, index: int) -> list[Placed]:
    step, at = op.steps[index], ("steps", index)
    found: list[Placed] = [(formula, (*at, "global_size")) for formula in step.global_size]
    found += [(formula, (*at, "local_size")) for formula in step.local_size]
    found += [(formula, (*at, "requires", n)) for n, formula in enumerate(step.requires)]
    for name, parts in step.constants.items():
        found += [(formula, (*at, "constants", name)) for formula in parts]
    return found


def reads(formula: Formula) -> list[tuple[str, bool]]:
    """Each name in a formula or a `*S`, and whether it is read as a shape."""
    name = spread(formula)
    return [(name, True)] if name else list(formulas.names(formula.tree))


def size_names(op: Op) -> dict[str, bool]:
    """The sizes by which tuning knows a case, and which a call gives to `lookup(sizes=)`.

    They are the names in the inputs' shapes, the whole-number attrs, and those under `sizes`
    that are the same for every shader. True marks a list of sizes, which counts as their product.
    """
    names = {attr.name: False for attr in op.attrs if attr.type in ("int", "bool")}
    for _, parts in input_parts(op):
        names.update({part.binds: part.length is not None for part in parts if part.binds})
    known = {*names, *(tensor.name for tensor in op.inputs), *(attr.name for attr in op.attrs)}
    for name, formula in op.sizes.items():
        if all(read in known for read, _ in reads(formula)):
            known.add(name)
            names[name] = False
    return dict(sorted(names.items()))


def case_sizes(op: Op, values: Mapping[str, Any]) -> dict[str, int]:
    """From the values that `solve` gives. A size that is open or symbolic is left out."""
    sizes = {}
    for name, is_list in size_names(op).items():
        factors = values[name] if is_list else [values[name]]
        if all(isinstance(factor, int) for factor in factors):
            sizes[name] = max(math.prod(factors), 0)
    return sizes
