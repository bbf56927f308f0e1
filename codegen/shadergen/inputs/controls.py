"""The keys of a params entry that say how its variants are compiled."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from shadergen.diagnostics import fault, suggest
from shadergen.inputs.yaml_tree import Map
from shadergen.model import macros
from shadergen.model.settings import TARGET_SPVS
from shadergen.model.values import label
from shadergen.model.variants import READ_BY_SHADERGEN, Controls

CONTROL_KEYS = ("macros", "optimize", "glsl", "debug", "target_spv", "include_dirs", "flags")


class EntryControls:
    def __init__(self, entry: Map, parameters: Collection[str]) -> None:
        """`parameters` has the name of each that any variant of the entry can see."""
        self._where = entry.at("macros")
        self._all = entry.get("macros") is True
        listed = entry.get("macros") not in (True, False)
        self._parameter_of = dict(_macro_names(entry, parameters)) if listed else {}
        spv = label(entry.get("target_spv") or "")
        if spv and spv not in TARGET_SPVS:
            raise fault(f"unknown target_spv '{spv}'", entry.at("target_spv"), "give 1.0 to 1.6")
        if not isinstance(entry.get("debug", False), bool):
            raise fault("debug must be true or false", entry.at("debug"))
        if not isinstance(entry.get("glsl", ""), str):
            raise fault("glsl must be the path of a file", entry.at("glsl"))
        home = os.path.dirname(entry.where.path)
        self._shared = Controls(
            optimize=label(entry["optimize"]) if entry.get("optimize") is not None else "default",
            optimize_where=entry.at("optimize"),
            debug=entry.get("debug", False),
            target_spv=spv,
            include_dirs=tuple(os.path.join(home, each) for each in _texts(entry, "include_dirs")),
            flags=tuple(word for each in _texts(entry, "flags") for word in each.split()),
        )

    def of(
        self, params: Mapping[str, Any], variables: Mapping[str, Any], registers: bool
    ) -> Controls:
        names = self._parameter_of
        if self._all:
            names = {name: name for name in params if name not in READ_BY_SHADERGEN}
        try:
            defined = {
                macro: macros.text_of(
                    macro, params[name] if name in params else variables.get(name)
                )
                for macro, name in names.items()
            }
        except ValueError as error:
            raise fault(str(error), self._where) from None
        return self._shared._replace(macros=defined, registers=registers)


def _texts(entry: Map, key: str) -> list[str]:
    return [label(item) for item, _ in entry.items_of(key)]


def _macro_names(entry: Map, parameters: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each macro and its parameter. `{MACRO: PARAMETER}` is for a name that shadergen reads."""
    for item, where in entry.items_of("macros"):
        for macro, name in item.items() if isinstance(item, Map) else [(label(item), item)]:
            parameter = label(name)
            if parameter not in parameters:
                hint = "give it a default value; null leaves it undefined"
                message = f"macros: unknown parameter '{parameter}'"
                raise fault(message, where, suggest(parameter, parameters) or hint)
            yield macro, parameter
