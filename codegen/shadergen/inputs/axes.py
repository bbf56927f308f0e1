"""The axes of `generate_variant_forall`, which know their size before they are expanded."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from shadergen.diagnostics import Location, fault
from shadergen.inputs.yaml_tree import Map, as_map
from shadergen.model.variants import READ_BY_SHADERGEN

Spell = Callable[[Any], str]
_KINDS = ("VALUE", "VALUES", "RANGE")
ITEM_KEYS = (*_KINDS, "SUFFIX")
COMBINATION = r"combination\d*"
COMBINATION_KEYS = ("parameter_names", "combos")
COMBO_KEYS = ("parameter_values", "suffix")


class AxisValue(NamedTuple):
    suffix: str
    values: dict[str, Any]


class AxisRange(NamedTuple):
    """A RANGE."""

    name: str
    prefix: str
    first: int
    last: int


class Axis(NamedTuple):
    key: str
    names: tuple[str, ...]
    parts: list[AxisValue | AxisRange]
    where: Location

    @property
    def size(self) -> int:
        return sum(p.last - p.first + 1 if isinstance(p, AxisRange) else 1 for p in self.parts)

    def choices(self) -> Iterator[AxisValue]:
        for part in self.parts:
            if isinstance(part, AxisRange):
                for number in range(part.first, part.last + 1):
                    yield AxisValue(f"{part.prefix}{number}", {part.name: number})
            else:
                yield part


def read_axes(forall: Map, spell: Spell) -> list[Axis]:
    axes = []
    for key in forall:
        if re.fullmatch(COMBINATION, key):
            axis = _combination(key, forall.mapping(key), spell)
        else:
            parts = [_part(key, item, where, spell) for item, where in forall.items_of(key)]
            given = ([part.name] if isinstance(part, AxisRange) else part.values for part in parts)
            names = dict.fromkeys(name for each in given for name in each)
            axis = Axis(key, tuple(names), parts, forall.at(key))
        if not axis.parts:
            raise fault(f"the axis {key} has no values, so there would be no variants", axis.where)
        axes.append(axis)
    return axes


def _suffix(entry: Map, key: str, default: str, spell: Spell) -> str:
    if key not in entry:
        return default
    return "" if entry[key] is None else spell(entry[key])


def _joined(values: Iterable[Any], spell: Spell) -> str:
    return "_".join(text for text in map(spell, values) if text)


def _part(name: str, item: Any, where: Location, spell: Spell) -> AxisValue | AxisRange:
    if not isinstance(item, Map):
        return AxisValue(spell(item), {name: item})
    item.allow(ITEM_KEYS)
    if sum(kind in item for kind in _KINDS) != 1:
        raise fault("an axis item needs either VALUE or RANGE, or else VALUES", where)
    if "VALUES" in item:
        values = dict(item.mapping("VALUES"))
        return AxisValue(_suffix(item, "SUFFIX", _joined(values.values(), spell), spell), values)
    if "VALUE" in item:
        return AxisValue(
            _suffix(item, "SUFFIX", spell(item["VALUE"]), spell), {name: item["VALUE"]}
        )
    match item["RANGE"]:
        case [int(first), int(last)] if first <= last:
            suffix = _suffix(item, "SUFFIX", "", spell)
            return AxisRange(name, f"{suffix}_" if suffix else "", int(first), int(last))
    raise fault("RANGE must be [first, last], two whole numbers in order", item.at("RANGE"))


def _combination(key: str, entry: Map, spell: Spell) -> Axis:
    entry.allow(COMBINATION_KEYS)
    names = tuple(name for name, _ in entry.items_of("parameter_names"))
    if not names or not all(isinstance(name, str) for name in names):
        raise fault(f"{key} needs parameter_names, a list of names", entry.at("parameter_names"))
    parts: list[AxisValue | AxisRange] = []
    for item, where in entry.items_of("combos"):
        combo = as_map(item, where, "each of the combos")
        combo.allow(COMBO_KEYS)
        values = [value for value, _ in combo.items_of("parameter_values")]
        if len(values) != len(names):
            raise fault(
                f"this combination has {len(values)} values for {len(names)} parameters",
                combo.at("parameter_values"),
                f"give one for each of {', '.join(names)}",
            )
        suffix = _suffix(combo, "suffix", _joined(values, spell), spell)
        parts.append(AxisValue(suffix, dict(zip(names, values, strict=True))))
    return Axis(key, names, parts, entry.at("parameter_names"))


def read_features(entry: Map, axes: Iterable[Axis]) -> list[Axis]:
    """An axis for each, which is off and then on."""
    taken, found = {name.lower() for axis in axes for name in axis.names}, []
    for name, where in entry.items_of("features"):
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise fault(f"a feature is the name of a parameter, not {name!r:.60}", where)
        if name.upper() in (*READ_BY_SHADERGEN, "CATCHALL", "OVERRIDE"):
            raise fault(f"{name} has a meaning of its own, and cannot be a feature", where)
        if name.lower() in taken:
            raise fault(f"{name} is an axis or a feature already", where)
        taken.add(name.lower())
        off, on = AxisValue("", {name: False}), AxisValue(name.lower(), {name: True})
        found.append(Axis(name, (name,), [off, on], where))
    return found
