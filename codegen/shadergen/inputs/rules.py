"""The rules of `exclude` and `register`, which pick among the variants of an entry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from functools import cache
from typing import Any

from shadergen import sandbox
from shadergen.diagnostics import Location, fault
from shadergen.inputs.yaml_tree import Map
from shadergen.model.settings import Limits
from shadergen.model.values import fresh


class Rules:
    """Each is a mapping of values, in which a list means any of them, or a Python expression.

    There may be as many mappings as variants, so they are looked up by value and not tried in
    turn. A set of them is a number with one bit for each.
    """

    def __init__(self, entry: Map, key: str, known: Collection[str], limits: Limits) -> None:
        self._key, self._limits = key, limits
        self._places: list[Location] = []  # of the mappings
        self._naming: defaultdict[str, int] = defaultdict(int)  # those that name a parameter
        self._accepting: defaultdict[tuple[str, Hashable], int] = defaultdict(int)  # and a value
        self._matched = 0
        self._expressions: list[tuple[str, Location]] = []
        self._compile = cache(sandbox.expression)
        alone = isinstance(entry.get(key), (Map, str))
        for rule, where in [(entry[key], entry.at(key))] if alone else entry.items_of(key):
            if isinstance(rule, Map):
                rule.allow(known, "parameter")
                self._add(rule, where)
            elif isinstance(rule, str):
                self._expressions.append((rule, where))
            else:
                raise fault(f"each item of {key} is a mapping or an expression", where)

    def _add(self, rule: Map, where: Location) -> None:
        bit = 1 << len(self._places)
        self._places.append(where)
        for name, wanted in rule.items():
            self._naming[name] |= bit
            for value in [wanted, *wanted] if isinstance(wanted, list) else [wanted]:
                self._accepting[name, _lookup_key(value)] |= bit

    @property
    def idle(self) -> set[Location]:
        """The mappings that have matched no variant so far."""
        return {where for index, where in enumerate(self._places) if not self._matched >> index & 1}

    def match(self, params: Mapping[str, Any], variables: Mapping[str, Any]) -> bool:
        if not self._places and not self._expressions:
            return False
        values = {**variables, **params}
        matching = (1 << len(self._places)) - 1
        for name, naming in self._naming.items():
            matching &= ~naming | self._accepting.get((name, _lookup_key(values.get(name))), 0)
        self._matched |= matching
        return self._any_expression_holds(values) or bool(matching)

    def _any_expression_holds(self, values: Mapping[str, Any]) -> bool:
        if not self._expressions:
            return False
        budget, holds = sandbox.Budget(self._limits), False
        scope = budget.scope(fresh(values))
        for source, where in self._expressions:  # all of them, so that none hides a fault
            budget.reset()
            try:
                holds |= bool(eval(self._compile(source), dict(scope)))
            except Exception as error:
                message, hint = sandbox.describe(error, values)
                raise fault(f"{self._key}: {message}", where, hint) from None
        return holds


def _lookup_key(value: Any) -> Hashable:
    return isinstance(value, bool), _frozen(value)  # to Python, true equals 1


def _frozen(value: Any) -> Hashable:
    if isinstance(value, (list, tuple)):
        return isinstance(value, list), tuple(map(_frozen, value))
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return value if isinstance(value, Hashable) else repr(value)
