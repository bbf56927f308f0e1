"""The texts of params that hold placeholders: `derived` parameters, and `flags`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from shadergen import sandbox
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs import placeholders
from shadergen.inputs.yaml_tree import Map
from shadergen.model.settings import Limits
from shadergen.model.values import fresh, is_plain, label

_PLACEHOLDER = re.compile(r"\$\{.*\}|\$\w+")
_FIXED = ("NAME", "VARIANT_NAME")


class Deriver:
    def __init__(self, derived: Map, variables: Mapping[str, Any], limits: Limits) -> None:
        self._derived, self._variables = derived, variables
        self._budget = sandbox.Budget(limits)
        self._parts = cache(_parts)

    def names_in(self, text: str) -> list[str]:
        """The words of a text that may be derived parameters."""
        forms = [_PLACEHOLDER.sub(r"\\w*", key) for key in self._derived]
        pattern = "|".join(form for form in forms if re.fullmatch(r"(\w|\\w\*)+", form))
        words = re.findall(r"[A-Za-z]\w*", text)
        return [
            each for each in words if re.fullmatch(pattern, each) and not sandbox.is_reserved(each)
        ]

    def add_to(self, params: dict[str, Any]) -> None:
        """In order, so that each sees those before it."""
        scope = self.scope(params) if self._derived else {}
        for key, written in self._derived.items():
            where = self._derived.at(key)
            name = self.expand(key, scope, where)
            if name is None or name == "":  # this variant has no such parameter
                continue
            if not re.fullmatch(r"[A-Za-z]\w*", str(name), re.ASCII) or name in _FIXED:
                raise fault(f"derived: '{name}' cannot be the name of a derived parameter", where)
            params[name] = self.expand(written, scope, where)
            scope[name] = fresh(params[name])

    def scope(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return self._budget.scope(fresh({**self._variables, **params}))

    def expand(self, written: Any, scope: dict[str, Any], where: Location) -> Any:
        """A text that is one placeholder keeps its value's type."""
        if not isinstance(written, str) or "$" not in written:
            return fresh(written)
        self._budget.reset()
        try:
            parts = self._parts(written, where)
            values = [part if isinstance(part, str) else eval(part, scope) for part in parts]
            if not is_plain(values):
                raise TypeError("a parameter is a number, a text, a list or a mapping")
            if len(values) > 1 and None in values:
                raise TypeError("a placeholder inside a text gives None; write '' for no text")
            return values[0] if len(values) == 1 else "".join(map(label, values))
        except BuildError:
            raise
        except Exception as error:
            message, hint = sandbox.describe(error, [n for n in scope if not n.startswith("_")])
            raise fault(f"{message}, for the variant {scope.get('NAME')}", where, hint) from None


def _parts(text: str, where: Location) -> list[Any]:
    """Texts, and the code of placeholders."""
    parts = filter(None, placeholders.split(text.strip("\n").replace("\n", " "), where))
    return [
        each if isinstance(each, str) else sandbox.expression(each.expression) for each in parts
    ]
