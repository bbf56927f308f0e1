"""Whether results agree. Its twin is `agree` in the C++ tuner."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from shadergen.ops.definition import Op
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Typing
from shadergen.testing.drawing import OFF_CENTRE

_TOLERANCES = {"half": 1e-2, "float": 1e-4, "double": 1e-9}
_SHOWN = 5


class Difference(NamedTuple):
    tensor: str
    wrong: int
    total: int
    tolerance: float
    first: list[dict[str, Any]]  # index, got and expected; the numbers as text, for NaN's sake


def tolerances(op: Op, typing: Typing, kind: str) -> list[float]:
    """For each result: the op's for its dtype, or else that of the coarsest dtype in use."""
    floats = [op.tolerance.get(d, _TOLERANCES[d]) for d in op.dtypes(typing) if d in _TOLERANCES]
    found = []
    for dtype in (tensor.dtype_in(typing) for tensor in op.results):
        own = op.tolerance.get(dtype, max(floats) if dtype in _TOLERANCES else 0)
        # Numbers that are nearly equal cancel, which costs sound kernels some digits too.
        found.append(max(own, _TOLERANCES["half"]) if own and kind == OFF_CENTRE else own)
    return found


def typical_size(samples: Iterable[Array]) -> float:
    """The size of an output's elements, which bounds the rounding error of one that is near 0."""
    with np.errstate(invalid="ignore"):  # a signalling NaN
        sizes = np.abs(np.concatenate([sample.astype(np.float64).ravel() for sample in samples]))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    # Not the mean: a few huge elements must not excuse errors in all the others.
    return float(np.quantile(sizes, 0.75)) if sizes.size else 1.0


def _overflows(expected: Array, dtype: np.dtype[Any]) -> Array:
    """A float cannot tell to what a whole number wraps around."""
    limits, values = np.iinfo(dtype), expected.astype(np.float64)
    return np.asarray((values < max(limits.min, -(2**53))) | (values > min(limits.max, 2**53)))


def compare(
    name: str, got: Array, expected: Array, tolerance: float, typical: float
) -> Difference | None:
    with np.errstate(all="ignore"):
        if got.dtype.kind != "f" and not tolerance:
            wraps = got.dtype.kind in "iu" and expected.dtype.kind in "iu"  # NumPy sums in 64 bits
            right = got == (expected.astype(got.dtype) if wraps else expected)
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
        if got.dtype.kind in "iu" and expected.dtype.kind == "f":
            right = right | _overflows(expected, got.dtype)
    wrong = np.argwhere(~np.asarray(right))
    if not len(wrong):
        return None
    first = [
        {"index": at, "got": str(got[tuple(at)]), "expected": str(expected[tuple(at)])}
        for at in wrong[:_SHOWN].tolist()
    ]
    return Difference(name, len(wrong), got.size, tolerance, first)
