"""The shapes and attrs that an op accepts with a certain choice of shaders."""

from __future__ import annotations

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from shadergen.ops.definition import Op, spread
from shadergen.ops.formulas import SHAPE_FUNCTIONS, Formula, Tree, evaluate
from shadergen.ops.plan import Plan, compute, plan
from shadergen.ops.shapes import input_parts, reads
from shadergen.runtime.arguments import read_attrs
from shadergen.runtime.selection import Case

# A value for each attr, and for each size or list of sizes that an input's shape is free to set.
Point = dict[str, Any]
_REPAIRS = 12
_FARTHEST = 2**31


class ShapeSpace:
    def __init__(
        self, op: Op, params: Sequence[Mapping[str, Any]], fixed_attrs: Mapping[str, Any]
    ) -> None:
        """`params` holds the parameters of each step's shader."""
        self.op, self.params, self.fixed_attrs = op, params, read_attrs(op, fixed_attrs)
        parts = [part for _, parts in input_parts(op) for part in parts]
        self.sizes = [part.binds for part in parts if part.binds and not spread(part.dim)]
        self.lists = [part.binds for part in parts if part.binds and spread(part.dim)]
        self._derived: dict[str, Sequence[Formula]] = {
            **{name: [formula] for name, formula in op.sizes.items()},
            **{tensor.name: tensor.dims for tensor in op.tensors},
        }
        self._conditions = [(condition, params[0]) for condition in op.requires]
        for step, given in zip(op.steps, params, strict=True):
            self._conditions += [(condition, given) for condition in step.requires]
        for name, length in op.ranks.items():
            tree = ["==", ["rank", name], length.tree]
            self._conditions.append((Formula(f"rank({name}) == {length.text}", tree), params[0]))
        self.refusal = ""  # why the last point was no case

    def case(self, point: Point) -> Case | None:
        """None if the op refuses the point."""
        values = self._values(point)
        if any(tensor.name not in values for tensor in self.op.inputs):
            self.refusal = "the shape of an input cannot be computed"
            return None
        shapes = {tensor.name: values[tensor.name] for tensor in self.op.inputs}
        case = Case(shapes, {attr.name: point[attr.name] for attr in self.op.attrs})
        try:
            self.plan(case)
        except ValueError as error:
            self.refusal = str(error)
            return None
        return case

    def plan(self, case: Case) -> Plan:
        return plan(self.op, case.shapes, case.attrs, self.params)

    def is_constrained(self, name: str) -> bool:
        return any(name in self._sources(condition) for condition, _ in self._conditions)

    def shapes_read(self, name: str) -> bool:
        formulas = [dim for tensor in self.op.tensors for dim in tensor.dims]
        formulas += [each for step in self.op.steps for each in step.global_size]
        return any(name in self._sources(each) for each in formulas)

    def bounds(self, point: Point, name: str) -> set[int]:
        """The values of an attr at which a condition begins or ends to hold."""
        found = set()
        for condition, params in self._conditions:
            if name in self._sources(condition):

                def holds(value: int, condition: Formula = condition, params: Any = params) -> bool:
                    return _holds(condition, {**params, **self._values({**point, name: value})})

                for end in (-_FARTHEST, _FARTHEST) if holds(start := point[name]) else ():
                    values = range(start, end, 1 if end > start else -1)
                    if not holds(end):
                        found.add(values[bisect_left(values, True, key=lambda v: not holds(v)) - 1])
        return found

    def repair(self, point: Point, random: Random) -> Point:
        """A point nearby that meets the conditions, if a short search finds one."""
        for _ in range(_REPAIRS):
            broken = self._broken(point)
            if not broken:
                break
            condition, params = random.choice(broken)
            changes = list(self._changes(point, condition, params))
            random.shuffle(changes)
            for changed in changes[:60]:
                if _holds(condition, {**params, **self._values(changed)}):
                    point = changed
                    break
            else:  # it takes more than one change
                point = changes[0] if changes else point
        return point

    def _values(self, point: Point) -> dict[str, Any]:
        """The point, and each size and shape that follows from it."""
        values = dict(point)
        for _ in range(2):  # an input's shape may need a size that needs an earlier input's shape
            for name, formulas in self._derived.items():
                if name not in values:
                    with suppress(KeyError, ValueError):
                        result = compute(self.op, formulas, {**self.params[0], **values})
                        values[name] = result[0] if name in self.op.sizes else result
        return values

    def _broken(self, point: Point) -> list[tuple[Formula, Mapping[str, Any]]]:
        values = self._values(point)
        return [
            (c, params) for c, params in self._conditions if not _holds(c, {**params, **values})
        ]

    def _sources(self, formula: Formula) -> list[str]:
        """The names on which a formula depends in the end."""
        found = []
        for name, _ in reads(formula):
            if name in self._derived:
                found += [source for each in self._derived[name] for source in self._sources(each)]
            else:
                found.append(name)
        return list(dict.fromkeys(found))

    def _changes(
        self, point: Point, condition: Formula, params: Mapping[str, Any]
    ) -> Iterator[Point]:
        """Points that differ in one name, whose new value is suggested by the condition."""
        terms = sorted(set(_terms(condition.tree, {**params, **self._values(point)})))
        for name in self._sources(condition):
            if name not in point or name in self.fixed_attrs:
                continue
            old = point[name]
            options: list[Any]
            if isinstance(old, bool):
                options = [not old]
            elif isinstance(old, float):
                options = [float(term + step) for term in terms for step in (-0.5, 0, 0.5)]
                options += [(low + high) / 2 for low, high in itertools.pairwise(terms)]
            elif isinstance(old, int):
                options = [n for n in _near(old, terms) if n >= 0 or name not in self.sizes]
            else:
                options = [(*old, 2), old[1:], (math.prod(old),)]
                for axis, size in enumerate(old):
                    options += [replaced(old, axis, n) for n in _near(size, terms) if n >= 0]
            yield from ({**point, name: new} for new in options if new != old)


def replaced(sizes: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def _holds(condition: Formula, values: Mapping[str, Any]) -> bool:
    try:
        return bool(evaluate(condition.tree, values))
    except (KeyError, ArithmeticError, ValueError):
        return False


def _terms(tree: Tree, values: Mapping[str, Any]) -> Iterator[float]:
    """The value of each part of a formula."""
    with suppress(KeyError, ArithmeticError, ValueError):
        if not isinstance(value := evaluate(tree, values), bool):
            yield value
    if isinstance(tree, list) and tree[0] not in SHAPE_FUNCTIONS:
        for operand in tree[1:]:
            yield from _terms(operand, values)


def _near(old: int, terms: Sequence[float]) -> list[int]:
    options = {1, old - 1, old + 1}
    for term in map(int, terms):
        options |= {term - 1, term, term + 1, term + old}
        if term > 0:
            options |= {-(-old // term) * term, term * old, *(int(t) // term for t in terms)}
            options |= {old // term * term + int(rest) for rest in terms if 0 < rest < term}
    return sorted(options)
