"""Spreads the code over the C++ shards, by size, and so that an edit seldom moves any.

A template stays together unless it is large. Each part has the shard that its name gives it, and
moves on only if that one is full.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shadergen.model.units import ShaderCode, Unit
from shadergen.storage import digest

_FULL = 1.5  # times the mean
_LARGE = 0.5
_NEVER_LARGE = 4096  # bytes


class UnitPart(NamedTuple):
    unit: Unit
    codes: Sequence[ShaderCode]  # some that follow each other, or all


def spread(units: Sequence[Unit], count: int) -> list[list[UnitPart]]:
    if not count:
        return []
    shards: list[list[UnitPart]] = [[] for _ in range(count)]
    loads, mean = [0] * count, sum(_size(unit.codes) for unit in units) / count
    for unit in units:
        home = int(digest(unit.source.template.name), 16)
        for number, codes in enumerate(_halved(unit.codes, max(mean * _LARGE, _NEVER_LARGE))):
            size = _size(codes)
            order = [(home + number + step) % count for step in range(count)]
            roomy = (shard for shard in order if loads[shard] + size <= mean * _FULL)
            shard = next(roomy, min(order, key=loads.__getitem__))
            shards[shard].append(UnitPart(unit, codes))
            loads[shard] += size
    return shards


def _size(codes: Sequence[ShaderCode]) -> int:
    return sum(code.size for code in codes)


def _halved(codes: Sequence[ShaderCode], most: float) -> list[Sequence[ShaderCode]]:
    """By their number, so that the cuts do not depend on small changes of size."""
    if len(codes) == 1 or _size(codes) <= most:
        return [codes]
    return _halved(codes[: len(codes) // 2], most) + _halved(codes[len(codes) // 2 :], most)
