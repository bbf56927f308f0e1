"""Expands the params of the templates that are to be made, and checks the names of all variants."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import Location, Report
from shadergen.inputs import names
from shadergen.inputs.pairing import Pairing
from shadergen.inputs.params import Entry, only_variant
from shadergen.inputs.project import Project
from shadergen.model.units import VARIANTS, Reads, Source, Unit
from shadergen.model.variants import HEADER, Variant
from shadergen.render.renderer import Renderers


class Expansion(NamedTuple):
    source: Source
    reads: Reads
    report: Report
    declared: int
    where: Location
    variants: list[Variant]
    selected: list[Variant]  # those to build


def offer_headers(
    project: Project, sources: Sequence[Source], variables: Mapping[str, Any], report: Report
) -> list[Variant]:
    """Let includes find the variants that params make of headers."""
    variants: list[Variant] = []
    for source in sources:
        if source.template.stage == HEADER:
            with report.collecting():
                entry = Entry(source, project, variables)
                names.check_count([(entry.size, entry.where)], project.settings.limits.variants)
                variants += entry.variants(report)
    names.distinct([(variant.name, variant.where) for variant in variants], report)
    for variant in variants:
        project.search.offer(variant)
    return variants


def expand(
    project: Project,
    pairing: Pairing,
    before: Sequence[Unit],
    current: Mapping[Source, Unit],
    renderers: Renderers,
    report: Report,
) -> list[Expansion]:
    """One for each source of a shader that is not in `current`."""
    sources = [source for source in pairing.sources if source.template.stage != HEADER]
    expansions: dict[Source, Expansion] = {}
    entries: dict[Source, Entry] = {}
    for source in sources:
        if source not in current:
            where = Location(source.template.path, 1)
            each = expansions[source] = Expansion(source, Reads.empty(), Report(), 0, where, [], [])
            with project.files.recording(each.reads), each.report.collecting():
                project.files.read(source.template.path)
                if source in project.called:
                    expansions[source] = each._replace(declared=len(project.called[source]))
                elif source.params_file:
                    entry = entries[source] = Entry(source, project, renderers.variables)
                    expansions[source] = each._replace(declared=entry.size, where=entry.where)

    both: list[Expansion | Unit] = [expansions.get(each) or current[each] for each in sources]
    declared = [(each.declared, each.where) for each in both]
    names.check_count(declared, project.settings.limits.variants)
    params_failed = pairing.params_failed or any(each.report.failed for each in expansions.values())
    for source, each in expansions.items():
        if source in entries:
            with project.files.recording(each.reads), each.report.collecting():
                each.variants.extend(renderers.split(entries[source].variants(each.report)))
            continue
        # Faulty params may have been meant for this template; its errors would only be noise.
        doubtful = params_failed and "$" in project.files.read(source.template.path)
        if source in project.called:
            each.variants.extend(project.called[source])
        elif not source.params_file and not doubtful:
            with project.files.recording(each.reads):
                each.variants.extend(renderers.split([only_variant(source.template)]))

    # The names of the last build passed these checks, and most edits change none.
    same = sources == [unit.source for unit in before] and all(
        encode_names(expansions[unit.source]) == unit.section(VARIANTS)
        for unit in before
        if unit.source in expansions
    )
    checked = expansions.values() if same and not project.settings.only else both
    kept = names.distinct((pair for each in checked for pair in _names(each)), report)
    wanted = names.select(kept, project.settings.only, report)
    for each in expansions.values():
        for variant in each.variants:
            if variant.name in wanted and kept[variant.name] == variant.where:
                wanted.remove(variant.name)
                each.selected.append(variant)
    return list(expansions.values())


def encode_names(expanded: Expansion) -> bytes:
    return json.dumps(_names(expanded)).encode()


def _names(each: Expansion | Unit) -> list[tuple[str, Location]]:
    if isinstance(each, Unit):
        return [(name, Location(*where)) for name, where in json.loads(each.section(VARIANTS))]
    return [(variant.name, variant.where) for variant in each.variants]
