"""Decides which sources are templates, and pairs them with their params.

A file whose digest is known from the last build is not parsed again.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from shadergen.diagnostics import (
    BuildError,
    Diagnostic,
    Location,
    Report,
    display,
    fault,
    plural,
    some,
)
from shadergen.inputs.discovery import language_of
from shadergen.inputs.project import Project, require_shaders
from shadergen.languages import LANGUAGES, READY_MADE
from shadergen.model.units import Scan, Source, Survey
from shadergen.model.variants import HEADER, Template, shader_name


class Pairing(NamedTuple):
    sources: list[Source]  # first those with params, in the order of the params
    survey: Survey
    params_failed: bool


class EntryOutline(NamedTuple):
    """A top-level key of a params file."""

    name: str
    where: Location
    language: str  # if the entry names its own sources, and so needs no template
    sources: tuple[str, ...]  # as written
    has_params_keys: bool


def pair(project: Project, known: Survey, report: Report) -> Pairing:
    survey, faults, listing = Survey({}, {}), Report(), project.listing
    named = _read_params(project, known, survey, faults)
    skipped = list(_passed_over(named, project))
    languages = ("", *project.names.languages)
    named = [each for each in named if each.language in languages]
    called = list(project.called)
    plain = {each: _plain_templates(each, project) for each in named if each.language}
    if not (listing.templates or listing.headers or plain or called or faults.failed):
        named = []  # one error below, and not one for each entry
    taken = {template.path for template in chain(*plain.values(), (e.template for e in called))}

    scans = {}
    listed = [template for template in listing.templates if template.path not in taken]
    for one in listed:
        with report.collecting():
            scans[one] = _scan(one.path, one.jinja, project, known, survey)
    parts = _included_parts(scans, project, known, survey)
    whole = [template for template in scans if template.path not in parts]
    claims = {each.name for each in named}
    everything = _distinct(
        [
            each
            for each in whole
            if not _is_header(each, scans[each], claims) or _includes_a_shader(each, project)
        ]
    )

    # Where k.glsl and k.glslt both exist, the params are for the .glslt.
    templates = {each.name: each for each in sorted(everything, key=lambda each: each.jinja)}
    for path in listing.headers if project.preset.flat_headers else ():
        stem = os.path.basename(path).partition(".")[0]
        templates.setdefault(stem, Template(stem, path, HEADER, jinja=False))
    unread = (each for each in listed if each not in scans)
    absent = _spellings([*listing.excluded, *listing.foreign, *unread])
    sources: list[Source] = []
    claimed: dict[Template, Location] = {}
    for each in named:
        with faults.collecting():
            found = plain.get(each) or list(filter(None, [_template_for(each, templates)]))
            if not found and each.name not in absent:
                from shadergen.inputs.params import no_template

                raise no_template(each.name, each.where, faults.suggest(each.name, templates))
            for template in found:
                if template in claimed:
                    hint = f"the first are at {claimed[template]}"
                    raise fault(f"the template '{each.name}' has params twice", each.where, hint)
                claimed[template] = each.where
                sources.append(Source(template, each.where.path, each.name))
    report.add(*faults, *skipped)
    sources += [*(Source(template) for template in everything if template not in claimed), *called]
    require_shaders(project.settings, sources or report.failed)
    return Pairing(sources, survey, faults.failed)


def _passed_over(named: list[EntryOutline], project: Project) -> Iterator[Diagnostic]:
    """Of params that only another language has a source for, unless the user chose this one."""
    if project.settings.language or project.settings.target:
        return
    foreign = _spellings(project.listing.foreign)
    foreign -= _spellings(project.listing.templates if foreign else ())
    own = project.names.languages
    skipped = [e for e in named if (e.language not in own if e.language else e.name in foreign)]
    if skipped:
        name, title = own[0], project.languages[0].title
        message = f"skipped {some(each.name for each in skipped)}: this build is {title}"
        hint = f"build another language with --language and -o; --language {name} ends this note"
        yield Diagnostic(message, skipped[0].where, hint, severity="note")


def _spellings(templates: Iterable[Template]) -> set[str]:
    """What params may call these."""
    return {name for each in templates for name in (each.name, shader_name(each.name))}


def _read_params(
    project: Project, known: Survey, survey: Survey, report: Report
) -> list[EntryOutline]:
    """The entries of all params files. Other YAML that lies among the shaders is skipped."""
    listing, found, stray = project.listing, [], []
    names = _spellings([*listing.templates, *listing.excluded]) if listing.params else set()
    for path in listing.params:
        try:
            entries = _entries(path, project, known, survey)
        except BuildError as error:
            from shadergen.inputs.params import may_be_params

            entries = []
            if may_be_params(path, project, names):
                report.add(*error.diagnostics)
            else:
                stray.append(path)
        if any(each.has_params_keys or each.name in names for each in entries):
            found += entries
        elif entries:
            stray.append(path)
    if stray:
        message = f"skipped {some(map(display, stray))}: no key of params, and no template's name"
        report.warn(message, hint="to say that this is meant, use --exclude")
    return found


def _plain_templates(entry: EntryOutline, project: Project) -> list[Template]:
    """Of several, one that is missing may be only for variants that are excluded."""
    if entry.language == READY_MADE.name:  # the entry is all that there is to read
        return [Template(entry.name, entry.where.path, "", False, True, entry.language)]
    home = os.path.dirname(entry.where.path)
    found = (project.files.find(os.path.join(home, each)) for each in entry.sources)
    if not (paths := dict.fromkeys(filter(None, found))):
        raise fault(f"cannot find the source {entry.sources[0]} of '{entry.name}'", entry.where)
    templates = (LANGUAGES[entry.language].template_at(path, "") for path in paths)
    return [each._replace(name=entry.name, jinja=False, plain=True) for each in templates]


def _is_header(template: Template, found: Scan, claims: set[str]) -> bool:
    """Even if nothing includes it."""
    return found.is_bare(template.path) and claims.isdisjoint(_spellings([template]))


def _includes_a_shader(template: Template, project: Project) -> bool:
    """Where a shader needs no #version, it may be only some macros and an #include."""
    paths = [] if LANGUAGES[template.language].needs_version else [template.path]
    with Report().collecting():  # a fault is reported if a shader needs the file
        for path in paths:
            found = LANGUAGES[template.language].scan(project.files.read(path), template.jinja)
            if found.has_main:
                return True
            included = (project.search.find(name, path) for name in found.includes)
            paths += [each for each in included if each and each not in paths]
    return False


def _scan(path: str, jinja: bool, project: Project, known: Survey, survey: Survey) -> Scan:
    digest = project.files.digest(path)
    before, fields = known.scans.get(path, ("", ()))
    if before != digest:
        fields = language_of(path).scan(project.files.read(path), jinja)
    survey.scans[path] = [digest, fields]
    return Scan(*fields)


def _entries(path: str, project: Project, known: Survey, survey: Survey) -> list[EntryOutline]:
    digest = project.files.digest(path)
    before, rows = known.entries.get(path, ("", ()))
    if before != digest:
        from shadergen.inputs.params import outline

        rows = outline(path, project)
    survey.entries[path] = [digest, rows]
    return [
        EntryOutline(name, Location(path, *at), language, (*sources,), ours)
        for name, at, language, sources, ours in rows
    ]


def _included_parts(
    sources: Mapping[Template, Scan], project: Project, known: Survey, survey: Survey
) -> set[str]:
    """A source that is no whole shader, and that another file includes, is a header."""
    parts: dict[str, list[str]] = {}
    for template, found in sources.items():
        if not (found.has_main and (found.has_version or template.jinja)):
            parts.setdefault(os.path.basename(template.path), []).append(template.path)
    scans = {template.path: found for template, found in sources.items()}
    others = [*project.listing.headers, *(each.path for each in project.listing.excluded)]
    for path in others if parts else ():
        with Report().collecting():  # a header matters only if it is included
            jinja = language_of(path).template_at(path, "").jinja
            scans[path] = _scan(path, jinja, project, known, survey)
    included: set[str | None] = set()
    for includer, found in scans.items():
        for name in found.includes:
            if alike := parts.get(name.replace("\\", "/").rpartition("/")[2]):
                # Only rendering tells which folder a placeholder stands for.
                meant = alike if "$" in name else [project.search.find(name, includer)]
                included.update(path for path in meant if path != includer)
    return {path for paths in parts.values() for path in paths if path in included}


def _distinct(candidates: list[Template]) -> list[Template]:
    templates: dict[tuple[str, bool], Template] = {}
    clashes = []
    for template in candidates:
        first = templates.setdefault((template.name, template.jinja), template)
        if first is not template:
            clashes.append((first, template))
    if clashes:
        (first, second), *others = clashes
        notes = [f"the other is {display(first.path)}"]
        if others:
            names = dict.fromkeys(template.name for template, _ in others)
            notes.append(
                f"{plural(len(others), 'more file')} have a name that is taken: {some(names)}"
            )
        hint = "put folders into the names with --names path, or rename or --exclude one"
        message = f"two templates are called '{second.name}'"
        raise BuildError(Diagnostic(message, Location(second.path, 1), hint, tuple(notes)))
    return list(templates.values())


def _template_for(entry: EntryOutline, templates: Mapping[str, Template]) -> Template | None:
    alike = (each for each in templates.values() if shader_name(each.name) == entry.name)
    return templates.get(entry.name) or next(alike, None)
