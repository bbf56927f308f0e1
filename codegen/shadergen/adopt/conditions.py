"""Finds short Python expressions that tell some variants from others, by their parameters.

A set of variants is a number with one bit for each.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Column = Mapping[Any, int]  # each value of a parameter → the variants that have it
Table = Mapping[str, Column]

_LEAST_PATTERN = 3  # values that follow one


class _Test(NamedTuple):
    parameter: str
    values: frozenset[Any]


def column(values: Sequence[Any]) -> Column:
    found: defaultdict[Any, int] = defaultdict(int)
    for index, value in enumerate(values):
        found[value] |= 1 << index
    return dict(found)


def rules(wanted: int, unwanted: int, table: Table) -> list[str]:
    """Conditions of which one holds for each wanted variant, and none for an unwanted one."""
    found: list[list[_Test]] = []
    left = wanted
    while left:
        found.append(_widened(_narrowed(left, unwanted, table), left, unwanted, table))
        left &= ~_meeting(found[-1], table)
    for rule in list(found):  # later ones may have made it needless
        others = 0
        for other in found:
            others |= _meeting(other, table) if other is not rule else 0
        found = [each for each in found if each is not rule or wanted & ~others]
    return [" and ".join(_spelled(test, table) for test in rule) for rule in found]


def formula(values: Column, table: Table) -> str:
    """A text with placeholders that gives each variant its value. The commonest comes last."""
    cases = _by_pattern(values, table)
    *rarer, usual = sorted(cases, key=lambda text: (text == "None", cases[text].bit_count()))
    if not rarer and (parts := re.fullmatch(r"(?:'(\w*)' \+ )?(\w+)(?: \+ '(\w*)')?", usual)):
        return f"{parts[1] or ''}${{{parts[2]}}}{parts[3] or ''}"
    steps, left = [], sum(values.values())
    for text in rarer:
        left &= ~cases[text]
        steps.append(f"{text} if {' or '.join(rules(cases[text], left, table))} else ")
    return f"${{{''.join(steps)}{usual}}}"


def _by_pattern(values: Column, table: Table) -> dict[str, int]:
    """Expressions, each with its variants. Values such as block_q4 and block_q8 share one."""
    patterns: defaultdict[str, dict[Any, int]] = defaultdict(dict)
    for parameter, others in table.items():
        for word, theirs in others.items():
            for value, ours in values.items() if word and isinstance(word, str) else ():
                if isinstance(value, str) and word in value and ours & theirs:
                    before, _, after = value.partition(word)
                    parts = [repr(before) * bool(before), parameter, repr(after) * bool(after)]
                    patterns[" + ".join(filter(None, parts))][value] = ours & theirs
    best = max(patterns, key=lambda text: len(patterns[text]), default="")
    served = sum(patterns[best].values())
    if len(patterns[best]) < _LEAST_PATTERN and served != sum(values.values()):
        served = 0
    cases = {best: served, **{repr(value): each & ~served for value, each in values.items()}}
    return {text: variants for text, variants in cases.items() if variants}


def _meeting(rule: Sequence[_Test], table: Table) -> int:
    variants = -1
    for parameter, values in rule:
        variants &= sum(table[parameter][value] for value in values)
    return variants


def _narrowed(wanted: int, unwanted: int, table: Table) -> list[_Test]:
    """Adds the test that tells most, until no unwanted variant passes."""

    def purity(good: int, bad: int) -> float:
        return math.log2(good.bit_count() / (good | bad).bit_count())

    def gain(test: _Test) -> tuple[float, int]:
        passing = _meeting([test], table)
        told = purity(wanted & passing, unwanted & passing) - purity(wanted, unwanted)
        return (wanted & passing).bit_count() * told, -len(_spelled(test, table))

    rule = []
    while unwanted:
        rule.append(max(_tests(wanted, unwanted, table), key=gain))
        wanted, unwanted = (each & _meeting(rule, table) for each in (wanted, unwanted))
    return rule


def _tests(wanted: int, unwanted: int, table: Table) -> Iterator[_Test]:
    """Each keeps a wanted variant, and stops an unwanted one."""
    for parameter, values in table.items():
        useful = [value for value, variants in values.items() if variants & wanted]
        pure = [value for value in useful if not values[value] & unwanted]
        for chosen in filter(None, (useful, pure, *([value] for value in useful))):
            if unwanted & ~sum(map(values.__getitem__, chosen)):
                yield _Test(parameter, frozenset(chosen))


def _widened(rule: list[_Test], wanted: int, unwanted: int, table: Table) -> list[_Test]:
    """Each test takes all values that it may, or only those that it must: whichever is shorter."""
    done: list[_Test] = []
    parameters = dict.fromkeys(test.parameter for test in rule)
    for parameter in parameters:
        rule = [test for test in rule if test.parameter != parameter]
        passing, values = _meeting([*done, *rule], table), table[parameter]
        may = frozenset(value for value in values if not values[value] & passing & unwanted)
        must = frozenset(value for value in may if values[value] & passing & wanted)
        if len(may) < len(values):
            tests = (_Test(parameter, must), _Test(parameter, may))
            done.append(min(tests, key=lambda test: len(_spelled(test, table))))
    return sorted(done, key=lambda test: list(table).index(test.parameter))


def _spelled(test: _Test, table: Table) -> str:
    name, every = test.parameter, table[test.parameter]
    inside, outside = ([v for v in every if (v in test.values) == side] for side in (True, False))
    if not any(inside) and all(outside):
        return f"not {name}"
    if all(inside) and not any(outside):
        return name
    values, signs = (
        (inside, ("==", "in")) if len(inside) <= len(outside) else (outside, ("!=", "not in"))
    )
    listed = sorted(values, key=str)
    return f"{name} {signs[0]} {values[0]!r}" if len(values) == 1 else f"{name} {signs[1]} {listed}"
