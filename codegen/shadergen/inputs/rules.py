"""The rules of `exclude` and `register`, which pick among the variants of an entry."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from shadergen import sandbox
from shadergen.diagnostics import Location, fault
from shadergen.inputs.yaml_tree import Map
from shadergen.model.settings import Limits
from shadergen.model.values import fresh


class Rules:
    """Each is a mapping of values, in which a list means any of them, or a Python expression."""

    def __init__(self, entry: Map, key: str, known: Collection[str], limits: Limits) -> None:
        self._key, self._limits = key, limits
        alone = isinstance(entry.get(key), (Map, str))
        self._rules = [(entry[key], entry.at(key))] if alone else list(entry.items_of(key))
        for rule, where in self._rules:
            if isinstance(rule, Map):
                rule.allow(known, "parameter")
            elif not isinstance(rule, str):
                raise fault(f"each item of {key} is a mapping or an expression", where)
        # The mappings that have matched no variant so far.
        self.idle = {where for rule, where in self._rules if isinstance(rule, Map)}

    def match(self, params: Mapping[str, Any], variables: Mapping[str, Any]) -> bool:
        if not self._rules:
            return False
        values = {**variables, **params}
        matched = {where for rule, where in self._rules if self._holds(rule, where, values)}
        self.idle -= matched
        return bool(matched)

    def _holds(self, rule: Any, where: Location, values: Mapping[str, Any]) -> bool:
        if isinstance(rule, Map):
            return all(_selects(wanted, values.get(key)) for key, wanted in rule.items())
        try:
            return bool(sandbox.evaluate(rule, fresh(values), self._limits))
        except Exception as error:
            message, hint = sandbox.describe(error, values)
            raise fault(f"{self._key}: {message}", where, hint) from None


def _selects(wanted: Any, value: Any) -> bool:
    options = [wanted, *wanted] if isinstance(wanted, list) else [wanted]
    # To Python, true equals 1.
    return any(
        each == value and isinstance(each, bool) == isinstance(value, bool) for each in options
    )
