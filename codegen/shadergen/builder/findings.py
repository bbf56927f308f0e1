"""A diagnostic that several variants share is given once, with a note that names them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from shadergen.diagnostics import Code, Diagnostic, Location, some
from shadergen.model.units import FINDINGS, Unit
from shadergen.model.values import label
from shadergen.model.variants import Variant
from shadergen.render.advice import advice_for_many

_MOST_PER_LINE = 5
_MANY_ERRORS = 20
_SAMPLES = 4


class _LabelledVariant(NamedTuple):
    name: str
    labels: Mapping[str, str]  # its parameters, as text
    unit: int


def encode_findings(variants: Sequence[Variant], found: Mapping[str, list[Diagnostic]]) -> bytes:
    """A unit's section: all of its variants, since a note compares those affected with the rest."""
    rows = [
        (each.name, {key: label(value) for key, value in each.params.items()}, found[each.name])
        for each in variants
    ]
    return json.dumps(rows).encode()


def merge_findings(units: Sequence[Unit]) -> list[Diagnostic]:
    families: dict[int, list[_LabelledVariant]] = {}
    shared: dict[object, tuple[Diagnostic, dict[str, _LabelledVariant]]] = {}
    for index, unit in enumerate(units):
        rows = json.loads(unit.section(FINDINGS)) if FINDINGS in unit.sections else []
        for name, labels, found in rows:
            subject = _LabelledVariant(name, labels, index)
            families.setdefault(index, []).append(subject)
            for diagnostic in msgspec.convert(found, list[Diagnostic]):
                key = diagnostic.message if diagnostic.code == Code.SHARED else diagnostic
                _, affected = shared.setdefault(key, (diagnostic, {}))
                affected[name] = subject

    told: Counter[tuple[Location | None, str]] = Counter()
    result = []
    for diagnostic, affected in shared.values():
        told[diagnostic.where, diagnostic.severity] += 1
        if told[diagnostic.where, diagnostic.severity] <= _MOST_PER_LINE:
            indices = dict.fromkeys(subject.unit for subject in affected.values())
            family = [subject for index in indices for subject in families[index]]
            template = units[family[0].unit].source.template.name
            scope = _scope(list(affected.values()), family, template)
            result.append((diagnostic._replace(notes=(*diagnostic.notes, *scope)), list(indices)))
    return _shortened(result, units)


def _shortened(
    found: list[tuple[Diagnostic, list[int]]], units: Sequence[Unit]
) -> list[Diagnostic]:
    """Where a tree fails all over, a few errors must do. Each is given with its units."""
    errors = [each for each in found if each[0].severity == "error"]
    failed = dict.fromkeys(index for _, indices in errors for index in indices)
    if len(errors) <= _MANY_ERRORS or len(failed) <= _SAMPLES:
        return [diagnostic for diagnostic, _ in found]
    first: dict[int, Diagnostic] = {}
    for diagnostic, indices in sorted(errors, key=lambda each: each[0].code != Code.SHARED):
        first.setdefault(indices[0], diagnostic)
    names = some(units[index].source.template.name for index in failed)
    summary = Diagnostic(
        f"{len(failed)} templates fail, with {len(errors)} errors: {names}",
        hint=advice_for_many([diagnostic for diagnostic, _ in errors]),
    )
    return [*list(first.values())[:_SAMPLES], summary]


def _scope(
    affected: list[_LabelledVariant], family: list[_LabelledVariant], template: str
) -> Iterable[str]:
    names = some(subject.name for subject in affected)
    if len(family) == 1:
        return [] if names == template else [f"in {names}"]
    if len(affected) == len(family):
        return [f"in all {len(family)} variants: {names}"]
    shared = [
        f"{key}={value}"
        for key, value in affected[0].labels.items()
        if key not in ("NAME", "REGISTER_FOR")
        and all(other.labels.get(key) == value for other in affected)
        and any(other.labels.get(key) != value for other in family)
        and (key != "VARIANT_NAME" or len(affected) > 1)
    ]
    shared = [each for each in shared if not each.endswith("=None")] or shared
    common = f", {'all' if len(affected) > 1 else 'with'} {some(shared)}" if shared else ""
    return [f"in {len(affected)} of {len(family)} variants{common}: {names}"]
