"""The params entries that build what the calls did."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from shadergen.adopt.folding import Values, VariantRow, fold
from shadergen.adopt.kin import Group, find_kin, stem_of
from shadergen.adopt.products import LEVEL, SOURCE, as_product
from shadergen.adopt.slots import find_family
from shadergen.adopt.writing import FlowMapping, as_yaml, typed, unused
from shadergen.inputs.axes import AxisValue
from shadergen.inputs.controls import UPPERCASE
from shadergen.inputs.params import DEFAULTS, ENTRY_KEYS, FORALL
from shadergen.model.variants import READ_BY_SHADERGEN, shader_name, template_at
from shadergen.toolchain.drivers import KNOWN
from shadergen.toolchain.drivers.call import Call

_SHORT_LIST = 50  # letters


def target_of(call: Call) -> str:
    return call.target_env or "vulkan1.0"  # as the compilers have it


def level_of(call: Call) -> str:
    return "none" if call.optimize == "default" else call.optimize


def relative(path: str, home: str) -> str:
    try:
        return os.path.relpath(path, os.path.realpath(home)).replace(os.sep, "/")
    except ValueError:  # on another drive
        return path


class _Shared:
    """The lists that several entries have. Each is one object, which YAML then writes once."""

    def __init__(self, groups: Iterable[Mapping[str, Call]]) -> None:
        self.families: dict[str, list[str]] = {}  # by the prefix of their macros
        for calls in groups:
            if family := find_family({name: dict(call.macros) for name, call in calls.items()}):
                known = self.families.get(family.prefix, [])
                self.families[family.prefix] = sorted({*known, *family.members.values()})
        self._lists: dict[str, Any] = {}

    def once(self, entry: dict[str, Any]) -> dict[str, Any]:
        for owner in (entry, *entry.get("shader_variants", ())):
            for key, items in owner.get(FORALL, {}).items():
                is_long = len(repr(items)) > _SHORT_LIST
                owner[FORALL][key] = (
                    self._lists.setdefault(repr(items), items) if is_long else [*items]
                )
        return entry


def make_entries(
    calls: Mapping[str, Call], home: str, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """`calls` is by shader. `home` is the params' folder, and `settings` what all entries share."""
    groups: defaultdict[object, dict[str, Call]] = defaultdict(dict)
    for name, call in sorted(calls.items(), key=lambda item: (item[1].source, item[0])):
        alike = (call.source, call.stage, call.debug, call.target_spv, call.include_dirs)
        groups[alike, call.flags, call.entry][name] = call
    entries: dict[str, Any] = {}
    shared = _Shared(groups.values())

    def entry_for(key: str, kin: Sequence[Group]) -> dict[str, Any]:
        every = sorted((pair for group in kin for pair in group.items()), key=lambda p: p[0])
        return _entry(key, dict(every), home, settings, shared.families)

    for kin in find_kin(list(groups.values())):
        made: dict[str, Any] = {}
        for group in kin:
            name, call = next(iter(group.items()))
            key = name if len(group) == 1 else template_at(call.source).name
            key = unused(key, {*entries, *made})
            made[key] = entry_for(key, [group])
        if len(kin) > 1:
            columns = zip(*(name.split("_") for name in made), strict=False)
            start = "_".join(each[0] for each in takewhile(lambda c: len(set(c)) == 1, columns))
            key = unused(f"{start}_each" if start else f"{next(iter(made))}_and_others", entries)
            together = entry_for(key, kin)
            made = {key: together} if _cost({key: together}) < _cost(made) else made
        entries.update({key: shared.once(entry) for key, entry in made.items()})
    return entries


def _entry(
    key: str,
    calls: Group,
    home: str,
    settings: Mapping[str, Any],
    families: Mapping[str, list[str]],
) -> dict[str, Any]:
    first = next(iter(calls.values()))
    language = KNOWN[first.tool].language
    entry: dict[str, Any] = {language: relative(first.source, home)}
    if first.include_dirs and "include_dirs" not in settings:
        entry["include_dirs"] = [relative(folder, home) for folder in first.include_dirs]
    optional = {"debug": first.debug, "target_spv": first.target_spv, "flags": list(first.flags)}
    optional["entry"] = first.entry
    entry.update({name: value for name, value in optional.items() if value})

    macros = dict.fromkeys(macro for call in calls.values() for macro in call.macros)
    reserved = {*READ_BY_SHADERGEN, *ENTRY_KEYS, LEVEL, SOURCE, "True", "False", "None"}
    parameter_of = {
        macro: unused(f"{macro}_MACRO", macros) if macro in reserved else macro for macro in macros
    }
    if macros:  # the other parameters are in small letters
        is_simple = all(map(str.isupper, macros)) and reserved.isdisjoint(macros)
        listed = [m if m == p else FlowMapping({m: p}) for m, p in parameter_of.items()]
        entry["macros"] = UPPERCASE if is_simple else listed

    variants = _values_of(calls, parameter_of, settings.get("target_env", "vulkan1.0"))
    if LEVEL in next(iter(variants.values())):
        entry["optimize"] = f"${{{LEVEL}}}"
    elif level_of(first) != settings.get("optimize", "none"):
        entry["optimize"] = level_of(first)

    body, stem = _variants(key, variants), f"${{{SOURCE}}}"
    product = as_product(variants, families, _cost) if len(variants) > 2 else None
    if product and _cost(product.entry) + len(product.stem) < _cost(body):
        body, stem = product
    if SOURCE in next(iter(variants.values())):
        folder, slash, file = entry[language].rpartition("/")
        entry[language] = folder + slash + file.replace(stem_of(first), stem, 1)
    return {**entry, **body}


def _values_of(calls: Group, parameter_of: Mapping[str, str], target: str) -> dict[str, Values]:
    """Each variant's parameters: its macros, and whatever else tells the calls apart."""
    levels, targets, stems = (set(map(of, calls.values())) for of in (level_of, target_of, stem_of))
    variants: dict[str, Values] = {}
    for name, call in calls.items():
        values: Values = {parameter_of[macro]: text for macro, text in call.macros.items()}
        variants[name] = values
        if len(levels) > 1:
            values[LEVEL] = level_of(call)
        if targets != {target}:
            values["VK_VERSION"] = target_of(call).removeprefix("vulkan")
        if call.stage and not _has_stage_anyway(call):
            values["STAGE"] = call.stage
        if len(stems) > 1:
            values[SOURCE] = stem_of(call)
    return variants


def _cost(entry: Mapping[str, Any]) -> int:
    """Of reading it, in letters."""
    return len(as_yaml(entry))


def _has_stage_anyway(call: Call) -> bool:
    with open(call.source, "rb") as file:
        return template_at(call.source).stage == call.stage and b"shader_stage" not in file.read()


def _variants(key: str, variants: Mapping[str, Values]) -> dict[str, Any]:
    defaults, rows, excluded = fold(variants)
    if not defaults and list(variants) == [shader_name(key)]:
        return {}
    if len(variants) == 1:
        return {DEFAULTS: FlowMapping(NAME=rows[0].name, **typed(defaults))}
    result: dict[str, Any] = {DEFAULTS: typed(defaults)} if defaults else {}
    shared = rows[0].axes and all(row.axes == rows[0].axes for row in rows)
    if shared:
        result[FORALL] = _axes(rows[0], defaults)
    result["shader_variants"] = items = []
    for row in rows:
        item = {"NAME": row.name, **typed(row.values)}
        own = row.axes and not shared
        items.append({**item, FORALL: _axes(row, defaults)} if own else FlowMapping(item))
    if excluded:
        result["exclude"] = [{"NAME": excluded}]
    return result


def _axes(row: VariantRow, parameters: Iterable[str]) -> dict[str, Any]:
    axes: dict[str, Any] = {}
    for axis in row.axes:
        names = {name for choice in axis for name in choice.values}
        if len(names) == 1 and all(choice.values for choice in axis):
            key = names.pop()
            items = [_plain_item(choice, key) for choice in axis]
        else:
            key = unused(_name_for(axis), [*axes, *parameters])
            items = [FlowMapping(SUFFIX=each.suffix, VALUES=typed(each.values)) for each in axis]
        axes[key] = items
    return axes


def _name_for(axis: Sequence[AxisValue]) -> str:
    """After the macro that it sets most often."""
    names = Counter(name for choice in axis for name in choice.values if name.isidentifier())
    return names.most_common(1)[0][0].lower() if names else "kind"


def _plain_item(choice: AxisValue, name: str) -> Any:
    value = typed(choice.values)[name]
    bare = choice.suffix and choice.values[name] == choice.suffix
    return value if bare else FlowMapping(VALUE=value, SUFFIX=choice.suffix)
