"""`list --dry-run`: the variants that a build would make. They are rendered, and not compiled."""

from __future__ import annotations

from shadergen.builder import pipeline
from shadergen.builder.expansion import expand, offer_headers
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Toolset
from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.files import Files
from shadergen.inputs.pairing import pair
from shadergen.model.settings import Settings
from shadergen.model.units import Survey
from shadergen.render.renderer import Rendered
from shadergen.store.local import Store


def variants(settings: Settings, listener: Listener) -> list[Rendered]:
    files, report, found = Files(settings.limits.file_size), Report(), []
    with report.collecting():
        project = pipeline.open_with_calls(settings, files)
        store = Store(settings.cache_dir, writable=False)
        renderer, _ = Toolset(project, listener.say).open(project, store, in_process=False)
        pairing = pair(project, Survey({}, {}), report)
        offer_headers(project, pairing.sources, renderer.variables, report)
        for expansion in expand(project, pairing, [], {}, renderer, report):
            report.add(*expansion.report)
            with report.collecting():
                found += list(map(renderer.render, expansion.selected))
    told = [files.quote(each, settings) for each in report]
    if report.failed:
        raise BuildError(*told)
    for each in told:
        listener.say(each)
    return sorted(found, key=lambda each: each.variant.name)
