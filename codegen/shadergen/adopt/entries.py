"""The params entries that build what the calls did."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Any

from shadergen.adopt.folding import Values, VariantRow, fold
from shadergen.inputs.axes import AxisValue
from shadergen.inputs.params import DEFAULTS, ENTRY_KEYS, FORALL
from shadergen.model.variants import READ_BY_SHADERGEN, shader_name, template_at
from shadergen.toolchain.drivers.call import Call

_LEVEL = "LEVEL"  # the parameter behind `optimize`, where the variants of a source differ in it


class FlowMapping(dict[str, Any]):
    """A mapping to write on one line."""


def target_of(call: Call) -> str:
    return call.target_env or "vulkan1.0"  # as the compilers have it


def level_of(call: Call) -> str:
    return "none" if call.optimize == "default" else call.optimize


def relative(path: str, home: str) -> str:
    try:
        return os.path.relpath(path, os.path.realpath(home)).replace(os.sep, "/")
    except ValueError:  # on another drive
        return path


def unused(name: str, taken: Container[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in range(1, 1 << 30))
    return next(each for each in candidates if each not in taken)


def make_entries(
    calls: Mapping[str, Call], home: str, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """`calls` is by shader. `home` is the params' folder, and `settings` what all entries share."""
    groups: defaultdict[object, dict[str, Call]] = defaultdict(dict)
    for name, call in sorted(calls.items(), key=lambda item: (item[1].source, item[0])):
        shared = (call.source, call.stage, call.debug, call.target_spv, call.include_dirs)
        groups[shared, call.flags][name] = call
    entries: dict[str, Any] = {}
    for group in groups.values():
        name, call = next(iter(group.items()))
        key = unused(name if len(group) == 1 else template_at(call.source).name, entries)
        entries[key] = _entry(key, group, home, settings)
    return entries


def _entry(
    key: str, calls: Mapping[str, Call], home: str, settings: Mapping[str, Any]
) -> dict[str, Any]:
    first = next(iter(calls.values()))
    entry: dict[str, Any] = {"glsl": relative(first.source, home)}
    if first.include_dirs and "include_dirs" not in settings:
        entry["include_dirs"] = [relative(folder, home) for folder in first.include_dirs]
    optional = {"debug": first.debug, "target_spv": first.target_spv, "flags": list(first.flags)}
    entry.update({name: value for name, value in optional.items() if value})

    macros = dict.fromkeys(macro for call in calls.values() for macro in call.macros)
    reserved = {*READ_BY_SHADERGEN, *ENTRY_KEYS, "True", "False", "None"}
    parameter_of = {
        macro: unused(f"{macro}_MACRO", macros) if macro in reserved else macro for macro in macros
    }
    levels, level = {level_of(call) for call in calls.values()}, unused(_LEVEL, macros)
    if macros:
        simple = len(levels) == 1 and reserved.isdisjoint(macros)
        listed = [m if m == p else FlowMapping({m: p}) for m, p in parameter_of.items()]
        entry["macros"] = True if simple else listed
    if len(levels) > 1:
        entry["optimize"] = f"${{{level}}}"
    elif levels != {settings.get("optimize", "none")}:
        entry["optimize"] = level_of(first)

    usual_target = all(target_of(call) == settings["target_env"] for call in calls.values())
    variants: dict[str, Values] = {}
    for name, call in calls.items():
        values: Values = {parameter_of[macro]: text for macro, text in call.macros.items()}
        if len(levels) > 1:
            values[level] = level_of(call)
        if not usual_target:
            values["VK_VERSION"] = target_of(call).removeprefix("vulkan")
        if call.stage and not _has_stage_anyway(call):
            values["STAGE"] = call.stage
        variants[name] = values
    return {**entry, **_variants(key, variants)}


def _has_stage_anyway(call: Call) -> bool:
    with open(call.source, "rb") as file:
        return template_at(call.source).stage == call.stage and b"shader_stage" not in file.read()


def _variants(key: str, variants: Mapping[str, Values]) -> dict[str, Any]:
    defaults, rows, excluded = fold(variants)
    if not defaults and list(variants) == [shader_name(key)]:
        return {}
    result: dict[str, Any] = {DEFAULTS: _typed(defaults)} if defaults else {}
    written: dict[str, Any] = {}  # each distinct axis is one object, which YAML then refers to
    shared = rows[0].axes and all(row.axes == rows[0].axes for row in rows)
    if shared:
        result[FORALL] = _axes(rows[0], defaults, written)
    result["shader_variants"] = items = []
    for row in rows:
        item = {"NAME": row.name, **_typed(row.values)}
        own = row.axes and not shared
        items.append({**item, FORALL: _axes(row, defaults, written)} if own else FlowMapping(item))
    if excluded:
        result["exclude"] = [{"NAME": excluded}]
    return result


def _axes(row: VariantRow, parameters: Iterable[str], written: dict[str, Any]) -> dict[str, Any]:
    axes: dict[str, Any] = {}
    for axis in row.axes:
        names = {name for choice in axis for name in choice.values}
        if len(names) == 1 and all(choice.values for choice in axis):
            key = names.pop()
            items = [_plain_item(choice, key) for choice in axis]
        else:
            key = unused("suffix", [*axes, *parameters])
            items = [FlowMapping(SUFFIX=each.suffix, VALUES=_typed(each.values)) for each in axis]
        axes[key] = written.setdefault(repr(items), items) if isinstance(items[-1], dict) else items
    return axes


def _plain_item(choice: AxisValue, name: str) -> Any:
    value = _typed(choice.values)[name]
    bare = choice.suffix and choice.values[name] == choice.suffix
    return value if bare else FlowMapping(VALUE=value, SUFFIX=choice.suffix)


def _typed(values: Values) -> FlowMapping:
    """Whole numbers are written without quotes."""
    return FlowMapping(
        (name, int(text) if text and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text)
        for name, text in values.items()
    )
