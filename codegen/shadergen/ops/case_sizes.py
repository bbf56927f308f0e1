"""The sizes by which tuning knows a case, and which a call gives to `lookup(sizes=)`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from shadergen.ops.definition import Op
from shadergen.ops.shapes import input_parts, reads


def size_names(op: Op) -> dict[str, bool]:
    """Each name, and whether it is a list of sizes, which counts as their product.

    They are the names in the inputs' shapes, the whole-number attrs, and those under `sizes`
    that are the same for every shader.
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
