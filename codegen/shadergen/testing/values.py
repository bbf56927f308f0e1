"""The numbers that go into a case, and the comparison of those that come out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op, Tensor
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Typing

Shapes = Mapping[str, Sequence[int]]

_TOLERANCES = {"half": 1e-2, "float": 1e-4, "double": 1e-9}
_SHOWN = 5


class Difference(NamedTuple):
    tensor: str
    wrong: int
    total: int
    tolerance: float
    first: list[dict[str, Any]]  # index, got and expected; the numbers as text, for NaN's sake


def random_inputs(
    op: Op, typing: Typing, shapes: Shapes, seed: Iterable[int], scale: float
) -> list[Array]:
    """`shapes` has the outputs' too: whole numbers may be indices, so they stay below each size."""
    random = np.random.default_rng(list(seed))
    bound = min([100, *(size for shape in shapes.values() for size in shape if size)])
    arrays = []
    for tensor in op.inputs:
        dtype, shape = DTYPES[typing.get(tensor.dtype, tensor.dtype)], shapes[tensor.name]
        values: Any
        if dtype.kind == "float":
            values = random.standard_normal(shape) * scale
        else:
            values = random.integers(2 if dtype.name == "bool" else bound, size=shape)
        arrays.append(np.asarray(values).astype(dtype.numpy))
    return arrays


def timing_inputs(
    op: Op, typing: Typing, shapes: Shapes, random: np.random.Generator, scale: float
) -> Iterator[Array]:
    """`tune`'s. Whole numbers may be indices, and 0 and 1 are the likeliest to be valid ones."""
    for tensor in op.inputs:
        dtype = DTYPES[typing.get(tensor.dtype, tensor.dtype)]
        normal = random.standard_normal(shapes[tensor.name], np.float32)
        yield np.asarray(normal * scale if dtype.kind == "float" else normal > 0, dtype.numpy)


def tolerance(op: Op, typing: Typing, output: Tensor) -> float:
    """The op's for the output's dtype. Otherwise that of the coarsest dtype in use."""
    dtype = typing.get(output.dtype, output.dtype)
    if dtype in op.tolerance or dtype not in _TOLERANCES:
        return op.tolerance.get(dtype, 0)
    floats = [tag for tag in op.tags(typing) if tag in _TOLERANCES]
    return max(op.tolerance.get(tag, _TOLERANCES[tag]) for tag in floats)


def typical_size(samples: Iterable[Array]) -> float:
    """The size of an output's elements, which bounds the rounding error of one that is near 0."""
    sizes = np.abs(np.concatenate([sample.astype(np.float64).ravel() for sample in samples]))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    # Not the mean: a few huge elements must not excuse errors in all the others.
    return float(np.quantile(sizes, 0.75)) if sizes.size else 1.0


def compare(
    name: str, got: Array, expected: Array, tolerance: float, typical: float
) -> Difference | None:
    with np.errstate(all="ignore"):
        if got.dtype.kind != "f" and not tolerance:
            right = got == expected
        else:
            have, want = got.astype(np.float64), expected.astype(np.float64)
            margin = tolerance * typical
            if got.dtype.kind == "f":
                # A device may round an overflow to the largest number, and a tiny one to zero.
                limits = np.finfo(got.dtype)
                have, want = (
                    np.clip(a, float(limits.min), float(limits.max)) for a in (have, want)
                )
                margin += float(limits.tiny)
            right = np.isclose(have, want, rtol=tolerance, atol=margin, equal_nan=True)
    wrong = np.argwhere(~np.asarray(right))
    if not len(wrong):
        return None
    first = [
        {"index": at, "got": str(got[tuple(at)]), "expected": str(expected[tuple(at)])}
        for at in wrong[:_SHOWN].tolist()
    ]
    return Difference(name, len(wrong), got.size, tolerance, first)
