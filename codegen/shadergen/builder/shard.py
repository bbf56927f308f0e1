"""The build of one shard, which only fills the caches."""

from __future__ import annotations

from shadergen.builder.conclusion import conclude
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Tools
from shadergen.builder.unrecorded import make_all
from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.language import unused_inputs
from shadergen.inputs.pairing import pair
from shadergen.inputs.project import Project
from shadergen.model.result import Result
from shadergen.model.units import Survey


def run_shard(project: Project, tools: Tools, listener: Listener) -> Result:
    report = Report()
    try:
        report.add(*unused_inputs(project.settings, project.listing, project.language))
        report.stop_on_errors()
        pairing = pair(project, Survey({}, {}), report)
        made = make_all(project, pairing, tools, listener, report)
        report.stop_on_errors()
    except BuildError as error:
        raise BuildError(*dict.fromkeys([*report, *error.diagnostics])) from None
    reasons = dict.fromkeys(made.compiled, "it was not in the cache")
    return conclude(project, made.units, report, reasons, made.beyond)
