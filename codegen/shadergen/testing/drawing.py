"""The numbers that go into a case, for `test`, `tune` and the C++ tuner alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Draw, Op, Reference, Tensor
from shadergen.ops.plan import compute
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Typing

# The kinds of feed. A feed is a value for each input.
USUAL = "usual"  # floats around 0, and small whole numbers
WIDE = "wide"  # small floats alone cannot tell relu from a relu that is capped at 6
OFF_CENTRE = "off centre"  # floats of one sign, whose sum keeps growing
_KINDS = (USUAL, WIDE, OFF_CENTRE)

PERIOD = 65_521  # a longer tensor repeats itself, so that the C++ tuner can hold it
_LONG_RUN = 64

Function = Callable[[Reference, np.random.Generator, tuple[int, ...], np.dtype[Any]], Array]


class Drawing(NamedTuple):
    """All that decides a case's feeds."""

    op: Op
    typing: Typing
    values: Mapping[str, Any]  # as `solve` gives them
    narrow: Collection[str]  # the inputs whose whole numbers must stay small
    seed: int

    @property
    def kinds(self) -> Sequence[str]:
        floats = [t for t in self.op.inputs if self._dtype(t).kind == "f" and self._is_free(t)]
        is_long = any(size >= _LONG_RUN for t in floats for size in self.values[t.name])
        return _KINDS if is_long else _KINDS[:2]

    @property
    def widened(self) -> list[str]:
        """The inputs that have the whole range of their dtype, though nobody asked for that."""
        whole = (t for t in self.op.inputs if self._dtype(t).kind in "iu" and self._is_free(t))
        return [tensor.name for tensor in whole if tensor.name not in self.narrow]

    def _is_free(self, tensor: Tensor) -> bool:
        return self.op.draw.get(tensor.name, Draw())._replace(also=()) == Draw()

    def feed(self, kind: str, number: int, call: Function) -> list[Array]:
        """Raises ValueError for a `draw` that cannot be met."""
        random = np.random.default_rng([self.seed, number, _KINDS.index(kind)])
        arrays = []
        for tensor in self.op.inputs:
            draw = self.op.draw.get(tensor.name, Draw())
            shape, dtype = self.values[tensor.name], self._dtype(tensor)
            if draw.function:
                arrays.append(call(draw.function, random, shape, dtype))
                continue
            count = min(math.prod(shape), PERIOD)
            numbers = (
                self._numbers(tensor, draw, kind, random, count) if count else np.zeros(0, dtype)
            )
            arrays.append(np.resize(numbers, shape))
        return arrays

    def _dtype(self, tensor: Tensor) -> np.dtype[Any]:
        return np.dtype(DTYPES[tensor.dtype_in(self.typing)].numpy)

    def _numbers(
        self, tensor: Tensor, draw: Draw, kind: str, random: np.random.Generator, count: int
    ) -> Array:
        dtype = self._dtype(tensor)
        if draw.bits and dtype.kind != "b":
            return random.integers(256, size=count * dtype.itemsize, dtype=np.uint8).view(dtype)
        values = {"inf": math.inf, "nan": math.nan, **self.values}
        low, high = (compute(self.op, [f], values)[0] if f else None for f in (draw.low, draw.high))
        also = compute(self.op, draw.also, values)
        ends = [each for each in (low, high) if each is not None]
        if not all(_fits(each, dtype) for each in (*ends, *also)) or not all(
            map(math.isfinite, ends)
        ):
            raise ValueError(f"the draw of {tensor.name} has a number that {dtype} cannot take")
        if len(ends) == 2 and ends[0] > ends[1]:
            raise ValueError(f"the draw of {tensor.name} has a low of {low} and a high of {high}")
        if dtype.kind == "f":
            numbers = _floats(random, count, kind, low, high).astype(dtype)
        else:
            wide = kind == WIDE and tensor.name not in self.narrow
            numbers = self._whole(random, count, dtype, wide, low, high)
        _mix_in(numbers, ends, 0.2, random)
        _mix_in(numbers, also if kind == WIDE else (), 0.25, random)
        return numbers

    def _whole(
        self, random: np.random.Generator, count: int, dtype: Any, wide: bool, low: Any, high: Any
    ) -> Array:
        least, most = _range_of(dtype)
        if not wide:  # they may be indices, so they stay below each size
            span = min([100, *self._axes()]) - 1
            start = low if low is not None else 0 if high is None else min(0, high - span)
            least, most = max(least, start), min(most, start + span)
        least, most = least if low is None else low, most if high is None else high
        return np.asarray(random.integers(int(least), int(most), count, dtype, endpoint=True))

    def _axes(self) -> Iterator[int]:
        """The sizes that an index could be for: not an empty axis, nor one that is always 1."""
        for tensor in (*self.op.inputs, *self.op.outputs):
            sizes = [size for size in self.values[tensor.name] if size]
            fixed = sum(dim.tree == 1 for dim in tensor.dims)
            yield from sorted(sizes)[fixed:]


def _range_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _fits(number: Any, dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "f":
        return not math.isfinite(number) or abs(number) <= float(np.finfo(dtype).max)
    least, most = _range_of(dtype)
    return bool(least <= number <= most and number == int(number))


def _floats(random: np.random.Generator, count: int, kind: str, low: Any, high: Any) -> Array:
    if low is not None and high is not None:
        return random.uniform(low, high, count)
    if kind == OFF_CENTRE:  # below 1, which a half of 2,048 no longer feels
        numbers = random.uniform(0.5, 1, count) * (1 if count % 3 else -1)
    else:
        numbers = random.standard_normal(count) * (4 if kind == WIDE else 1)
    if low is not None:
        return np.asarray(low + abs(numbers))
    return numbers if high is None else np.asarray(high - abs(numbers))


def _mix_in(
    numbers: Array, extra: Sequence[Any], share: float, random: np.random.Generator
) -> None:
    """Each at least once, if there is room."""
    if extra:
        count = max(int(len(numbers) * share), min(len(extra), (len(numbers) + 1) // 2))
        places = random.choice(len(numbers), count, replace=False)
        numbers[places] = np.resize(random.permutation(np.array(extra, numbers.dtype)), count)
