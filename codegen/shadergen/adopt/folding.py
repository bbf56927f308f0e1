"""Folds a list of variants into rows, each multiplied by axes.

A name is cut into a head and a tail. Heads that all go on with the same tails form a product if the
values fit too: each tail either sets a parameter for every head, or leaves it to the head. The
product that saves most is taken, its heads are folded in turn, and so on with the rest. A product
may lack a few of its names, which are then excluded.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from shadergen.inputs.axes import AxisValue

Value = str | None
Values = dict[str, Value]
Name = tuple[str, ...]  # its parts between underscores

_ANY = "\0"  # in place of a value that does not matter
_Vector = tuple[Value, ...]  # a value for each parameter, or for each tail
_MOST_GROUPS = 6
_MOST_INTERSECTED = 12


class VariantRow(NamedTuple):
    name: str
    values: Values
    axes: tuple[tuple[AxisValue, ...], ...] = ()

    def names(self) -> list[str]:
        names = [self.name]
        for axis in self.axes:
            names = [
                f"{name}_{each.suffix}" if each.suffix else name for name in names for each in axis
            ]
        return names


class FoldedVariants(NamedTuple):
    defaults: Values
    rows: list[VariantRow]
    excluded: list[str]


def fold(variants: Mapping[str, Values]) -> FoldedVariants:
    """A parameter that a variant lacks is None."""
    parameters = list(dict.fromkeys(key for values in variants.values() for key in values))
    items = {
        tuple(re.split(r"(?<=[^_])_(?=[^_])", name)): tuple(map(values.get, parameters))
        for name, values in variants.items()
    }
    rows = sorted(_rows(items, parameters, items.__contains__), key=lambda row: row.name)
    defaults: Values = {}
    for key in parameters:
        given = Counter(row.values[key] for row in rows if key in row.values)
        first = next((values[key] for values in variants.values() if key in values), None)
        defaults[key] = given.most_common(1)[0][0] if given else first
    short = [
        row._replace(values={k: v for k, v in row.values.items() if v != defaults[k]})
        for row in rows
    ]
    excluded = {name for row in rows for name in row.names()} - variants.keys()
    return FoldedVariants(defaults, short, sorted(excluded))


class _Product:
    """Heads with the same tails. For each parameter it keeps the distinct lines of their table."""

    def __init__(self, tails: Sequence[Name], parameters: int) -> None:
        self.tails = tails
        self.lines: dict[Name, list[_Vector]] = {}  # head → for each parameter, a value by tail
        self.covered: set[Name] = set()
        self._distinct: list[set[_Vector]] = [set() for _ in range(parameters)]

    def add(self, head: Name, lines: list[_Vector], names: set[Name]) -> bool:
        if not self.covered.isdisjoint(names):
            return False
        for line, known in zip(lines, self._distinct, strict=True):
            if line not in known and not _fit([*known, line]):
                return False
        for line, known in zip(lines, self._distinct, strict=True):
            known.add(line)
        self.lines[head] = lines
        self.covered |= names
        return True

    def split(self) -> tuple[dict[Name, _Vector], list[_Vector]]:
        """The values that each head has, and those that each tail sets."""
        by_tail = [_set_by_tails(list(known)) for known in self._distinct]
        heads = {
            head: tuple(map(_left_to_the_head, lines, by_tail))
            for head, lines in self.lines.items()
        }
        return heads, [tuple(line[at] for line in by_tail) for at in range(len(self.tails))]


def _columns(lines: list[_Vector]) -> list[set[Value]]:
    return [set(column) - {_ANY} for column in zip(*lines, strict=True)]


def _fit(lines: list[_Vector]) -> bool:
    """Wherever the heads differ, each must have one value of its own."""
    varying = [at for at, values in enumerate(_columns(lines)) if len(values) > 1]
    return all(len({line[at] for at in varying} - {_ANY}) <= 1 for line in lines)


def _set_by_tails(lines: list[_Vector]) -> _Vector:
    columns = _columns(lines)
    fixed = tuple(next(iter(values)) if len(values) == 1 else _ANY for values in columns)
    counts = Counter(value for value in fixed if value != _ANY)
    if any(len(values) > 1 for values in columns) or not counts:
        return fixed
    # The heads agree, so they may as well hold the commonest value, unless each tail has its own.
    usual, count = counts.most_common(1)[0]
    if count == 1 and None not in counts and len(counts) > 1:
        return fixed
    left = None if counts[None] == count else usual
    return tuple(_ANY if value == left else value for value in fixed)


def _left_to_the_head(line: _Vector, by_tail: _Vector) -> Value:
    own = (value for value, fixed in zip(line, by_tail, strict=True) if fixed == _ANY != value)
    return next(own, _ANY)


def _rows(
    items: Mapping[Name, _Vector], parameters: list[str], is_real: Callable[[Name], bool]
) -> list[VariantRow]:
    """`is_real` tells the names that a product may not have as a gap."""

    def choice(name: Name, values: _Vector) -> AxisValue:
        pairs = zip(parameters, values, strict=True)
        return AxisValue("_".join(name), {key: value for key, value in pairs if value != _ANY})

    rest, rows = dict(items), []
    while product := _best(rest, is_real):
        heads, by_tail = product.split()
        axis = tuple(map(choice, product.tails, by_tail))

        def leads_to_real(head: Name, tails: Sequence[Name] = product.tails) -> bool:
            return any(is_real(head + tail) for tail in tails)

        rows += [
            row._replace(axes=(*row.axes, axis)) for row in _rows(heads, parameters, leads_to_real)
        ]
        rest = {name: values for name, values in rest.items() if name not in product.covered}
    return rows + [VariantRow(*choice(name, values)) for name, values in rest.items()]


def _best(items: Mapping[Name, _Vector], is_real: Callable[[Name], bool]) -> _Product | None:
    usual = [Counter(column).most_common(1)[0][0] for column in zip(*items.values(), strict=True)]

    def cost(values: _Vector) -> int:
        """Roughly, of writing a row: its name, and each value that is not the default."""
        return 1 + sum(
            value not in (_ANY, other) for value, other in zip(values, usual, strict=True)
        )

    costs = {name: cost(values) for name, values in items.items()}

    def saving(product: _Product) -> float:
        heads, by_tail = product.split()
        given = [sum(value != _ANY for value in values) for values in by_tail]
        tails = len(given) / 2 if set(given) == {1} else len(given) + sum(given)
        gaps = len(heads) * len(product.tails) - len(product.covered)
        # Heads count for less, since they will be folded too.
        written = 0.6 * sum(map(cost, heads.values())) + tails + gaps + 1
        return sum(map(costs.__getitem__, product.covered)) - written

    scored = ((saving(product), product) for product in _products(items, is_real))
    best, product = max(scored, key=lambda pair: pair[0], default=(0, None))
    return product if best > 0 else None


def _products(items: Mapping[Name, _Vector], is_real: Callable[[Name], bool]) -> Iterator[_Product]:
    cut: defaultdict[Name, set[Name]] = defaultdict(set)
    for name in items:
        for at in range(1, len(name) + 1):
            cut[name[:at]].add(name[at:])
    tails_of = {head: frozenset(tails) for head, tails in cut.items() if len(tails) > 1}
    blank = (_ANY,) * len(next(iter(items.values()), ()))
    for wanted in _candidates(tails_of):
        tails, products = sorted(wanted), list[_Product]()
        for head, has in tails_of.items():
            gaps = wanted - has
            if len(gaps) > len(tails) // 3 or any(is_real(head + tail) for tail in gaps):
                continue
            lines = list(zip(*(items.get(head + tail, blank) for tail in tails), strict=True))
            names = {head + tail for tail in wanted & has}
            placed = any(product.add(head, lines, names) for product in products)
            if not placed and len(products) < _MOST_GROUPS:
                products.append(_Product(tails, len(blank)))
                products[-1].add(head, lines, names)
        yield from products


def _candidates(tails_of: Mapping[Name, frozenset[Name]]) -> list[frozenset[Name]]:
    """The sets of tails to try: those that heads have, and what the weightiest of them share."""
    counts = Counter(tails_of.values())
    weighty = sorted(counts, key=lambda tails: -counts[tails] * len(tails))[:_MOST_INTERSECTED]
    shared = (first & second for first, second in combinations(weighty, 2))
    return list(dict.fromkeys([*counts, *(tails for tails in shared if len(tails) > 1)]))
