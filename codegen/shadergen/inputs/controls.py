"""The keys of a params entry that say how its variants are compiled."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from shadergen.diagnostics import Location, fault, suggest
from shadergen.inputs.derived import Deriver
from shadergen.inputs.yaml_tree import Map
from shadergen.model import macros
from shadergen.model.settings import TARGET_SPVS
from shadergen.model.values import label
from shadergen.model.variants import READ_BY_SHADERGEN, Controls

UPPERCASE = "uppercase"
_TEXTS = ("entry", "spirv", "source")
CONTROL_KEYS = (
    "macros",
    "optimize",
    "debug",
    "target_spv",
    "include_dirs",
    "flags",
    "command",
    *_TEXTS,
)


class EntryControls:
    def __init__(self, entry: Map, parameters: Collection[str], deriver: Deriver) -> None:
        """`parameters` has the name of each that any variant of the entry can see."""
        self._where, self._deriver = entry.at("macros"), deriver
        self._flags = [(label(item), where) for item, where in entry.items_of("flags")]
        self._uppercase = entry.get("macros") == UPPERCASE and UPPERCASE not in parameters
        self._all = entry.get("macros") is True or self._uppercase
        listed = entry.get("macros") not in (True, False) and not self._uppercase
        self._parameter_of = dict(_macro_names(entry, parameters)) if listed else {}
        spv = label(entry.get("target_spv") or "")
        if spv and spv not in TARGET_SPVS:
            raise fault(f"unknown target_spv '{spv}'", entry.at("target_spv"), "give 1.0 to 1.6")
        if not isinstance(entry.get("debug", False), bool):
            raise fault("debug must be true or false", entry.at("debug"))
        self._texts = {key: (entry[key], entry.at(key)) for key in _TEXTS if key in entry}
        for key, (text, where) in self._texts.items():
            if not isinstance(text, str) or not text:
                raise fault(f"{key} must be a text", where)
        if isinstance(entry.get("command"), str):
            raise fault("command must be a list of words", entry.at("command"), "no shell runs it")
        words = [(item, where) for item, where in entry.items_of("command") if item is not None]
        if unquoted := [where for item, where in words if isinstance(item, Map)]:
            raise fault("this word is a mapping", unquoted[0], 'put it in quotes: "{output}"')
        self._command = [(label(item), where) for item, where in words]
        if bool(self._command) != ("source" in entry):
            where = entry.at("source" if "source" in entry else "command")
            raise fault("source and command go together", where)
        home = os.path.dirname(entry.where.path)
        folders = entry.items_of("include_dirs")
        self._shared = Controls(
            optimize=label(entry["optimize"]) if entry.get("optimize") is not None else "default",
            optimize_where=entry.at("optimize"),
            debug=entry.get("debug", False),
            target_spv=spv,
            include_dirs=tuple(os.path.join(home, label(each)) for each, _ in folders),
        )

    def of(
        self,
        params: Mapping[str, Any],
        variables: Mapping[str, Any],
        registers: bool,
        origins: Sequence[Map],
    ) -> Controls:
        """`origins` are the mappings that may have given a parameter its value."""
        names = self._parameter_of
        if self._all:
            chosen = filter(str.isupper, params) if self._uppercase else params
            names = {name: name for name in chosen if name not in READ_BY_SHADERGEN}
        try:
            defined = {
                macro: macros.text_of(
                    macro, params[name] if name in params else variables.get(name)
                )
                for macro, name in names.items()
            }
        except ValueError as error:
            raise fault(str(error), self._where) from None
        for macro, text in defined.items():
            if text and "${" in text:
                name = names[macro]
                where = next((each.at(name) for each in origins if name in each), self._where)
                message = f"the macro {macro} would be the text {text}, placeholder and all"
                raise fault(message, where, "to compute a value, move it under `derived`")
        flags = tuple(word for each in self._expand(self._flags, params) for word in each.split())
        controls = self._shared._replace(macros=defined, registers=registers, flags=flags)
        if not self._texts:
            return controls
        texts = {key: "".join(self._expand([each], params)) for key, each in self._texts.items()}
        return controls._replace(
            entry=texts.get("entry"),
            file=texts.get("spirv") or texts.get("source", ""),
            command=tuple(self._expand(self._command, params)),
        )

    def _expand(
        self, texts: Sequence[tuple[str, Location]], params: Mapping[str, Any]
    ) -> list[str]:
        """A placeholder that gives None gives no item, and one that gives a list several."""
        values = [
            self._deriver.expand(text, self._deriver.scope(params), where) if "${" in text else text
            for text, where in texts
        ]
        items = (item for each in values for item in (each if isinstance(each, list) else [each]))
        return [label(item) for item in items if item is not None]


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
