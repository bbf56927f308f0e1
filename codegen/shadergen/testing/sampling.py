"""Chooses the cases on which a shader is tested."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from shadergen.ops.definition import Attr, Op
from shadergen.ops.formulas import Tree
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.selection import Case
from shadergen.testing.space import Point, ShapeSpace, replaced

_SMALL = (1, 2, 3, 4, 5, 6)
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 31, 37)
_HUNDREDS = range(200, 520)
_LARGEST_EDGE = 1024
_KINDS = ("primes", "empty", "edge", "hundreds", "edge", "small", "edge", "edges")
LONG = 4099  # enough for a sum in half to stop growing
_TRIES = 30
# The elements of a tensor, and the steps of work, in an ordinary case.
_ELEMENTS, _WORK = 20_000, 2**21
_STRETCH = 256  # how far a case may pass those, where the conditions allow no ordinary one


def edges(op: Op, shaders: Sequence[ShaderInfo]) -> list[int]:
    """The sizes around each number that may be a tile or a workgroup of these shaders."""
    units = {4}  # a vector
    for shader, step in zip(shaders, op.steps, strict=True):
        constants = [constant.default for constant in shader.spec_constants]
        numbers = [*shader.tile_size, *shader.params.values(), *constants]
        numbers += [n for formula in step.global_size for n in _numbers(formula.tree)]
        groups = [1, *shader.local_size, *(n for f in step.local_size for n in _numbers(f.tree))]
        tiles = [1, *(number for number in numbers if type(number) is int)]
        units |= {tile * group for tile in tiles for group in groups}
    fitting = [unit for unit in units if 1 < unit <= _LARGEST_EDGE]
    return sorted({size for u in fitting for size in (u - 1, u, u + 1, 2 * u + 1)})


def _numbers(tree: Tree) -> list[int]:
    if isinstance(tree, list):
        return [number for operand in tree[1:] for number in _numbers(operand)]
    return [tree] if isinstance(tree, int) else []


def sample(
    space: ShapeSpace, edges: Sequence[int], seed: int, count: int
) -> list[tuple[Point, Case]]:
    """At most `count` different cases, the smallest first. None, if the search finds none."""
    generator = _CaseGenerator(space, edges, Random(f"{seed} {space.op.name}"))
    found: dict[str, tuple[Point, Case]] = {}
    long = ["long"] * min(len(space.sizes) + len(space.lists), count // 5)
    usual = itertools.islice(itertools.cycle(_KINDS), 2 * count + len(_KINDS))
    for turn, kind in enumerate(itertools.chain(["one"], long, usual, ["any"] * count)):
        if len(found) == count or (turn > 2 * len(_KINDS) + len(long) and not found):
            break
        if drawn := generator.find(kind):
            found.setdefault(repr(drawn[1]), drawn)
    return sorted(found.values(), key=lambda drawn: _load(space, *drawn))


def _sizes(space: ShapeSpace, point: Point) -> list[int]:
    return [*(point[n] for n in space.sizes), *(size for n in space.lists for size in point[n])]


def _load(space: ShapeSpace, point: Point, case: Case) -> float:
    """How large a case is. An ordinary one has at most 1."""
    planned = space.plan(case)
    shapes = [*case.shapes.values(), *planned.outputs.values()]
    elements = max(math.prod(size or 1 for size in shape) for shape in shapes)
    temporary = max(map(math.prod, planned.temporaries.values()), default=0)
    work = planned.flops or math.prod(_sizes(space, point))
    return max(elements / _ELEMENTS, max(temporary, work) / _WORK)


class _CaseGenerator:
    def __init__(self, space: ShapeSpace, edges: Sequence[int], random: Random) -> None:
        self._space, self._edges, self._random = space, edges, random
        whole = [
            a.name for a in space.op.attrs if a.type == "int" and a.name not in space.fixed_attrs
        ]
        # Nothing tells what another would bear: it may be a shift, or an exponent.
        self._stretchable = [n for n in whole if space.is_constrained(n) or space.shapes_read(n)]
        # Each name takes its turn as the one that is empty, on an edge or large.
        names = [*space.sizes, *space.lists] or [""]
        self._turns = {
            "empty": self._in_turn(names, [0]),
            "edge": self._in_turn(names, edges),
            "hundreds": self._in_turn(names, [random.choice(_HUNDREDS), 257]),
            "long": self._in_turn(names[::-1], [LONG]),
        }

    def _in_turn(self, names: list[str], sizes: Sequence[int]) -> Iterator[tuple[str, int]]:
        while True:
            orders = [self._random.sample(sizes, len(sizes)) for _ in names]
            for row in zip(*orders, strict=True):
                yield from zip(names, row, strict=True)

    def find(self, kind: str) -> tuple[Point, Case] | None:
        space = self._space
        focus = next(self._turns[kind]) if kind in self._turns else ("", 0)
        large = []
        for _ in range(_TRIES):
            point = space.repair(self._draw(kind, *focus), self._random)
            if case := space.case(point := self._stretched(point)):
                load = _load(space, point, case)
                if load <= 1:
                    return point, case
                large.append((load, point, case))
        if kind == "long":
            return None
        if large:
            space.refusal = "those that it allows are too large; give one with --shape"
        most = min(_STRETCH, 2 * min((load for load, _, _ in large), default=0))
        return next(((point, case) for load, point, case in large if load <= most), None)

    def _draw(self, kind: str, focus: str, focus_size: int) -> Point:
        space, random = self._space, self._random
        pools: dict[str, Sequence[int]] = {
            "one": [1],
            "primes": _PRIMES,
            "small": _SMALL,
            "edges": self._edges,
            "long": (1, 2, 3),
            "any": range(1, _HUNDREDS.stop),
        }
        pool = pools.get(kind, (*_SMALL, *_PRIMES))
        point: Point = {name: random.choice(pool) for name in space.sizes}
        for name in space.lists:
            rank = random.choice((0, 1, 1, 1, 2, 2, 3, 4))
            point[name] = tuple(random.choices(pool, k=rank))
        self._reduce(point, _WORK // max(focus_size, 1))
        if focus in space.sizes:
            point[focus] = focus_size
        elif focus:
            sizes = point[focus] or (1,)
            point[focus] = replaced(sizes, random.randrange(len(sizes)), focus_size)
        for attr in space.op.attrs:
            point[attr.name] = self._attr(attr, point)
        return point | dict(space.fixed_attrs)

    def _stretched(self, point: Point) -> Point:
        """Most of the time, with a whole-number attr at a bound or at the edge of a tile."""
        space, random = self._space, self._random
        if not self._stretchable or random.random() < 0.3:
            return point
        name = random.choice(self._stretchable)
        bounds = sorted(space.bounds(point, name))
        choices = [bounds, bounds[::-1], random.sample(self._edges, len(self._edges))]
        tries = ({**point, name: value} for value in random.choice([*choices, choices[1]])[:_TRIES])
        return next((each for each in tries if space.case(each)), point)

    def _reduce(self, point: Point, most: int) -> None:
        """Make some sizes small, since an op may have too many for all to be large."""
        space, random = self._space, self._random
        while math.prod(_sizes(space, point)) > most:
            name = random.choice([*space.sizes, *space.lists])
            small = random.choice((1, 2, 3))
            point[name] = small if name in space.sizes else (*point[name][2:], small)

    def _attr(self, attr: Attr, point: Point) -> Any:
        random = self._random
        if attr.type == "bool":
            return random.random() < 0.5
        if attr.default is not None and random.random() < 0.4:
            return tuple(attr.default) if attr.type == "shape" else attr.default
        if attr.type == "shape":
            return self._shape(attr, point)
        if attr.type == "float":
            return (attr.default or 1.0) * random.choice((0.25, 0.5, 1.5, 3.0))
        # Only a condition tells whether zero and negative numbers have a meaning.
        signed = self._space.is_constrained(attr.name)
        return random.choice((-2, -1, 0, 1, 2, 3) if signed else (1, 2, 3))

    def _shape(self, attr: Attr, point: Point) -> tuple[int, ...]:
        """Small sizes, or the inputs' sizes in another grouping, as a reshape needs."""
        random, space = self._random, self._space
        if not attr.fills and not (space.is_constrained(attr.name) and random.random() < 0.5):
            rank = random.randint(1, 3) if attr.default is None else len(attr.default)
            return tuple(random.choices(_SMALL, k=rank))
        shape = [1] * random.randint(1, 3)
        for size in _sizes(space, point):
            shape[random.randrange(len(shape))] *= size
        if attr.fills and random.random() < 0.5:
            shape[random.randrange(len(shape))] = -1
        return tuple(shape)
