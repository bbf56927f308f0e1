"""Brings the units up to date. Most of start-up is the import of what this needs."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import closing

from shadergen.builder.expansion import expand, offer_headers
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Tools
from shadergen.builder.units import Made, make_units
from shadergen.cache import keys
from shadergen.cache.record import OF_ANOTHER_SHADERGEN, Record
from shadergen.cache.store import Store
from shadergen.diagnostics import Diagnostic, Report, display
from shadergen.inputs.pairing import Pairing
from shadergen.inputs.project import Project
from shadergen.model.units import INPUTS, Source, Unit


def renew(
    project: Project,
    pairing: Pairing,
    before: Sequence[Unit],
    unchanged: Mapping[Source, Unit],
    tools: Tools,
    store: Store,
    force: bool,
    listener: Listener,
    report: Report,
) -> Made:
    """Make every unit but the `unchanged` ones whose headers' names still mean the same."""
    renderer = tools.renderer()
    offer_headers(project, pairing.sources, renderer.variables, report)
    current = {key: unit for key, unit in unchanged.items() if project.search.unchanged(unit.reads)}
    expansions = expand(project, pairing, before, current, renderer.variables, report)
    with closing(tools.work(store, force)) as work:
        count = sum(len(each.selected) for each in expansions)
        if project.settings.shard:
            from shadergen.builder.share import Share

            work = share = Share(work, project, expansions, project.settings.shard)
            expansions, count = share.expansions, share.size
        listener.start(count)
        return make_units(project, expansions, renderer, work)


def notes(made: Made, project: Project, tools: Tools, store: Store) -> list[Diagnostic]:
    """On this run's speed. They are not repeated when there is nothing to do."""
    found = [*(tools.notes() if made.compiled else ()), *made.beyond.diagnostics]
    if store.problem:
        folder = display(project.settings.cache_dir)
        message = f"cannot write to the cache {folder}: {store.problem.strerror}"
        found.append(Diagnostic(message, hint="name another with --cache-dir", severity="note"))
    return found


def reasons(made: Made, record: Record) -> dict[str, str]:
    """Why each shader was compiled, given the record of the build before."""
    if record is OF_ANOTHER_SHADERGEN:
        return dict.fromkeys(made.compiled, "shadergen changed")
    before: dict[str, dict[str, str]] = {}
    for unit in record.units:
        if any(code.shader in made.compiled for code in unit.codes):
            before.update(json.loads(unit.section(INPUTS)))
    return {name: keys.explain(inputs, before.get(name)) for name, inputs in made.compiled.items()}
