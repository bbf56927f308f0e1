"""A build that has no output folder and no record of the last one: only the caches."""

from __future__ import annotations

from shadergen.builder import advice, renewal
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Tools
from shadergen.builder.units import Made
from shadergen.cache.store import Store
from shadergen.diagnostics import Report
from shadergen.inputs.pairing import Pairing
from shadergen.inputs.project import Project


def make_all(
    project: Project,
    pairing: Pairing,
    tools: Tools,
    listener: Listener,
    report: Report,
    writable: bool = True,
) -> Made:
    store = Store(project.settings.cache_dir, project.settings.cache_size, writable)
    try:
        made = renewal.renew(project, pairing, [], {}, tools, store, False, listener, report)
    finally:
        store.trim()
    report.add(*renewal.notes(made, project, tools, store))
    report.add(*advice.diagnostics_of(project, made.units))
    return made
