"""Makes a failing case small."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from shadergen.runtime.selection import Case
from shadergen.testing.space import Point, ShapeSpace, replaced


def smaller(space: ShapeSpace, point: Point) -> Iterator[tuple[Point, Case]]:
    """Valid cases that are smaller than the point, the boldest first."""
    random, seen = Random(0), set()
    for changed in _changes(space, point):
        repaired = space.repair(changed, random)
        if _weight(repaired) < _weight(point) and repr(repaired) not in seen:
            seen.add(repr(repaired))
            if case := space.case(repaired):
                yield repaired, case


def _weight(point: Point) -> int:
    lists = [value for value in point.values() if isinstance(value, tuple)]
    numbers = [value for value in point.values() if type(value) is int]
    return sum(map(abs, numbers)) + sum(1 + abs(size) for sizes in lists for size in sizes)


def _lower(size: int) -> tuple[int, ...]:
    return (1, 2, size // 2, size * 3 // 4, size * 7 // 8, size - 1)


def _changes(space: ShapeSpace, point: Point) -> Iterator[Point]:
    free = {name: value for name, value in point.items() if name not in space.fixed_attrs}
    lists = {name: value for name, value in free.items() if isinstance(value, tuple)}
    for name, sizes in lists.items():
        for axis in range(len(sizes) if len(sizes) > 1 else 0):
            yield {**point, name: (*sizes[:axis], *sizes[axis + 1 :])}
    for boldness in range(len(_lower(2))):
        for name, value in free.items():
            if type(value) is int and value > 1:
                yield {**point, name: _lower(value)[boldness]}
        for name, sizes in lists.items():
            for axis, size in enumerate(sizes):
                if size > 1:
                    yield {**point, name: replaced(sizes, axis, _lower(size)[boldness])}
