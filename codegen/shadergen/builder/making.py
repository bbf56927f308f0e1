"""Brings the units up to date: expand the stale templates' params, and set the workers on them."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from shadergen import emit
from shadergen.builder import record
from shadergen.builder.ending import BuiltUnits, Ending
from shadergen.builder.expansion import expand, offer_headers
from shadergen.builder.tasks import Tasks
from shadergen.builder.units import BuiltVariant
from shadergen.diagnostics import Diagnostic, display
from shadergen.inputs.pairing import Pairing
from shadergen.model.units import Source, Unit
from shadergen.model.variants import HEADER


def make_units(ending: Ending, pairing: Pairing, unchanged: Mapping[Source, Unit]) -> BuiltUnits:
    """Make every unit but the `unchanged` ones whose headers' names still mean the same."""
    project, tools, store, pool, listener, report, _ = ending.build
    settings, last = project.settings, ending.last
    pool.start(1, tools.identity, tools.warm_up)  # it starts while params are read
    renderer, _ = tools.open(project, store, in_process=False)
    offer_headers(project, pairing.sources, renderer.variables, report)
    units = {key: unit for key, unit in unchanged.items() if project.search.unchanged(unit.reads)}
    stale = expand(project, pairing, last.units, units, renderer, report)
    for each in stale:
        with project.files.recording(each.reads):
            for first in each.selected[:1]:
                each.report.add(*renderer.of(first).advice(first))
    in_output = {
        code.shader: code
        for unit in last.units
        if unit.source not in units
        for code in unit.codes
        if ending.has(code)
    }

    tasks, result = Tasks(project, tools, store, pool), BuiltUnits([])
    emit.import_formats(settings)  # while the first worker starts, and for those that are forked
    importlib.import_module("shadergen.emit.writer")
    with ExitStack() as cleanup:
        sharing = None
        if settings.shard or (
            tools.first.is_shared and (settings.remote_cache or settings.cluster)
        ):
            from shadergen.builder.sharing import Sharing

            sharing = Sharing(project, tools, store, cleanup)
            stale = sharing.prepare(stale, tasks)
        work = tasks.cut(stale, in_output)
        listener.start(sum(len(each.selected) for each in stale))
        work = list(map(sharing.with_entries, work)) if sharing else work
        new_units, built = tasks.make(stale, work, listener.tick)
        if sharing:
            sharing.publish(built)
            report.add(*sharing.warnings)
            result = result._replace(remote=sharing.traffic, workers=sharing.workers)

    compiled = _compiled(built, store.usage.made)
    report.add(*(Diagnostic(note, severity="note") for note in tools.notes if compiled))
    if store.usage.problem:
        message = f"cannot write to the cache {display(store.folder)}: {store.usage.problem}"
        report.add(Diagnostic(message, hint="name another with --cache-dir", severity="note"))
    units.update({unit.source: unit for unit in new_units})
    return result._replace(
        units=[units[each] for each in pairing.sources if each.template.stage != HEADER],
        contents={each.name: each.contents for each in built if each.contents},
        reasons=record.reasons(compiled, ending.stored),
    )


def _compiled(built: Sequence[BuiltVariant], made: set[str]) -> dict[str, dict[str, str]]:
    """The shaders that no cache had, with their inputs. Of those that are alike, only the first."""
    first: dict[tuple[str, ...], tuple[str, dict[str, str]]] = {}
    for each in built:
        if each.code and each.compiled and not made.isdisjoint(each.compiled.keys):
            first.setdefault(each.compiled.keys, (each.name, each.compiled.inputs))
    return dict(first.values())
