"""Decides which sources are templates, and pairs them with their params.

A file whose digest is known from the last build is not parsed again.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

from shadergen.diagnostics import Location, Report, display, fault
from shadergen.inputs.discovery import template_at
from shadergen.inputs.project import Project
from shadergen.model.units import Scan, Source, Survey
from shadergen.model.variants import HEADER, Template, shader_name


class Pairing(NamedTuple):
    sources: list[Source]  # first those with params, in the order of the params
    survey: Survey
    params_failed: bool


def pair(project: Project, known: Survey, report: Report) -> Pairing:
    survey = Survey({}, {})
    scans = {}
    listed = [template_at(path) for path in project.listing.templates]
    for each in listed:
        with report.collecting():
            scans[each.path] = _scan(each.path, each.jinja, project, known, survey)
    unreadable = {each.name for each in listed if each.path not in scans}
    parts = _included_parts(scans, project, known, survey)
    everything = _distinct([t for t in listed if t.path in scans and t.path not in parts], report)

    # Where k.glsl and k.glslt both exist, the params are for the .glslt.
    templates = {each.name: each for each in sorted(everything, key=lambda each: each.jinja)}
    for path in project.listing.headers if project.preset.flat_headers else ():
        stem = os.path.basename(path).partition(".")[0]
        templates.setdefault(stem, Template(stem, path, HEADER, jinja=False))
    sources: list[Source] = []
    claimed: dict[Template, Location] = {}
    faults = Report()
    for path in project.listing.params:
        with faults.collecting():
            for name, where in _entries(path, project, known, survey):
                if name not in unreadable:
                    with faults.collecting():
                        sources.append(Source(_claim(name, where, templates, claimed), path, name))
    report.add(*faults)
    sources += [Source(template) for template in everything if template not in claimed]
    return Pairing(sources, survey, faults.failed)


def _scan(path: str, jinja: bool, project: Project, known: Survey, survey: Survey) -> Scan:
    digest = project.files.digest(path)
    before, fields = known.scans.get(path, ("", ()))
    if before != digest:
        from shadergen.inputs.scan import scan

        fields = scan(project.files.read(path), jinja)
    survey.scans[path] = [digest, fields]
    return Scan(*fields)


def _entries(
    path: str, project: Project, known: Survey, survey: Survey
) -> list[tuple[str, Location]]:
    """The names that a params file has params for."""
    digest = project.files.digest(path)
    before, places = known.entries.get(path, ("", ()))
    if before != digest:
        from shadergen.inputs.params import documents

        places = [[name, *each.at(name)[1:]] for each in documents(path, project) for name in each]
    survey.entries[path] = [digest, places]
    return [(name, Location(path, line, column)) for name, line, column in places]


def _included_parts(
    sources: Mapping[str, Scan], project: Project, known: Survey, survey: Survey
) -> set[str]:
    """A source that is no whole shader, and that another file includes, is a header."""
    parts: dict[str, list[str]] = {}
    for path, found in sources.items():
        if not (found.has_main and (found.has_version or template_at(path).jinja)):
            parts.setdefault(os.path.basename(path), []).append(path)
    scans = dict(sources)
    for path in project.listing.headers if parts else ():
        with Report().collecting():  # a header matters only if it is included
            scans[path] = _scan(path, False, project, known, survey)
    included: set[str | None] = set()
    for includer, found in scans.items():
        for name in found.includes:
            if alike := parts.get(name.replace("\\", "/").rpartition("/")[2]):
                # Only rendering tells which folder a placeholder stands for.
                meant = alike if "$" in name else [project.search.find(name, includer)]
                included.update(path for path in meant if path != includer)
    return {path for paths in parts.values() for path in paths if path in included}


def _distinct(candidates: list[Template], report: Report) -> list[Template]:
    templates: dict[tuple[str, bool], Template] = {}
    for template in candidates:
        first = templates.setdefault((template.name, template.jinja), template)
        if first is not template:
            message = f"two templates are called '{template.name}'"
            hint = f"the other is {display(first.path)}; rename one"
            report.error(message, Location(template.path, 1), hint)
    return list(templates.values())


def _claim(
    name: str, where: Location, templates: Mapping[str, Template], claimed: dict[Template, Location]
) -> Template:
    template = templates.get(name) or next(
        (each for each in templates.values() if shader_name(each.name) == name), None
    )
    if template is None:
        from shadergen.inputs.params import no_template

        raise no_template(name, where, templates)
    if template in claimed:
        hint = f"the first are at {claimed[template]}"
        raise fault(f"the template '{name}' has params twice", where, hint)
    claimed[template] = where
    return template
