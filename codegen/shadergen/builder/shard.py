"""The build of one shard. It has no output folder and no record: only the caches."""

from __future__ import annotations

from shadergen.builder import advice, renewal
from shadergen.builder.conclusion import conclude
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Tools
from shadergen.cache.record import empty_record
from shadergen.cache.store import Store
from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.language import unused_inputs
from shadergen.inputs.pairing import pair
from shadergen.inputs.project import Project
from shadergen.model.result import Result


def run_shard(project: Project, tools: Tools, listener: Listener, force: bool) -> Result:
    settings, report, nothing = project.settings, Report(), empty_record()
    store = Store(settings.cache_dir, settings.cache_size)
    try:
        report.add(*unused_inputs(settings, project.listing, project.language))
        report.stop_on_errors()
        pairing = pair(project, nothing.survey, report)
        made = renewal.renew(project, pairing, [], {}, tools, store, force, listener, report)
        report.add(*renewal.notes(made, project, tools, store))
        report.add(*advice.diagnostics_of(project, made.units))
        report.stop_on_errors()
    except BuildError as error:
        raise BuildError(*dict.fromkeys([*report, *error.diagnostics])) from None
    finally:
        store.trim()
    reasons = dict.fromkeys(made.compiled, "it was not in the cache")
    return conclude(project, made.units, report, reasons, made.beyond)
