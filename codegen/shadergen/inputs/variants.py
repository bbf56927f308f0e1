"""Pairs the templates with their params, and gives every variant of a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from shadergen.diagnostics import Diagnostic, Location, Report, display, fault, limit_hint, suggest
from shadergen.inputs.discovery import Listing, template_at
from shadergen.inputs.files import Files
from shadergen.inputs.params import Entry, no_template
from shadergen.inputs.scan import scan
from shadergen.inputs.yaml_tree import load_yaml
from shadergen.model.settings import Settings
from shadergen.model.variants import HEADER, Template, Variant, shader_name

_MAX_NAME = 200  # leaves room for an ending within a file system's 255 bytes

# An include's name and the file that has it → the file that it means.
Resolve = Callable[[str, str], "str | None"]


def load_variants(
    listing: Listing,
    files: Files,
    settings: Settings,
    variables: Mapping[str, Any],
    resolve: Resolve,
    report: Report,
) -> list[Variant]:
    texts = {}
    for path in listing.templates:
        with report.collecting():
            texts[path] = files.read(path)
    unreadable = {template_at(path).name for path in listing.templates if path not in texts}
    included = _included_parts(texts, listing.headers, files, resolve)
    everything = _templates([path for path in texts if path not in included], report)
    # Where k.glsl and k.glslt both exist, the params are for the .glslt.
    templates = {each.name: each for each in sorted(everything, key=lambda each: each.jinja)}
    for path in listing.headers if settings.imitating else ():
        stem = os.path.basename(path).partition(".")[0]
        templates.setdefault(stem, Template(stem, path, HEADER, jinja=False))
    entries: list[Entry] = []
    claimed: dict[str, Location] = {}
    params_report = Report()
    for path in listing.params:
        with params_report.collecting():
            for document in load_yaml(files.read(path), path, settings.limits, settings.imitating):
                for name in (name for name in document if name not in unreadable):
                    with params_report.collecting():
                        template = _claim(name, document.at(name), templates, claimed)
                        source = files.read(template.path)
                        entries.append(
                            Entry(template, source, document.mapping(name), settings, variables)
                        )
    report.add(*params_report)
    _check_count(entries, settings)

    variants: list[Variant] = []
    for entry in entries:
        with report.collecting():
            variants += list(entry.variants(report))
    for template in everything:
        if template.name in claimed and templates[template.name] is template:
            continue
        # Faulty params may have been meant for this template; its errors would only be noise.
        if list(params_report) and "$" in files.read(template.path):
            continue
        name, where = shader_name(template.name), Location(template.path, 1)
        variants.append(Variant(name, template, {"NAME": name, "VARIANT_NAME": name}, where, where))
    return _distinct(variants, report)


def _included_parts(
    texts: dict[str, str], headers: list[str], files: Files, resolve: Resolve
) -> set[str]:
    """A source that is no whole shader, and that another file includes, is a header."""
    scans = {path: scan(text, template_at(path).jinja) for path, text in texts.items()}
    parts: dict[str, list[str]] = {}
    for path, found in scans.items():
        if not (found.has_main and (found.has_version or template_at(path).jinja)):
            parts.setdefault(os.path.basename(path), []).append(path)
    for path in headers if parts else ():
        with Report().collecting():  # a header matters only if it is included
            scans[path] = scan(files.read(path), jinja=False)
    included: set[str | None] = set()
    for includer, found in scans.items():
        for name in found.includes:
            alike = parts.get(name.replace("\\", "/").rpartition("/")[2], [])
            if alike:
                # Only rendering tells which folder a placeholder stands for.
                meant = alike if "$" in name else [resolve(name, includer)]
                included.update(path for path in meant if path != includer)
    return {path for paths in parts.values() for path in paths if path in included}


def _templates(paths: list[str], report: Report) -> list[Template]:
    templates: dict[tuple[str, bool], Template] = {}
    for template in map(template_at, paths):
        first = templates.setdefault((template.name, template.jinja), template)
        if first is not template:
            message = f"two templates are called '{template.name}'"
            hint = f"the other is {display(first.path)}; rename one"
            report.error(message, Location(template.path, 1), hint)
    return list(templates.values())


def _claim(
    name: str, where: Location, templates: Mapping[str, Template], claimed: dict[str, Location]
) -> Template:
    template = templates.get(name) or next(
        (each for each in templates.values() if shader_name(each.name) == name), None
    )
    if template is None:
        raise no_template(name, where, templates)
    if template.name in claimed:
        hint = f"the first are at {claimed[template.name]}"
        raise fault(f"the template '{name}' has params twice", where, hint)
    claimed[template.name] = where
    return template


def _check_count(entries: list[Entry], settings: Settings) -> None:
    total = sum(entry.size for entry in entries)
    if total > settings.limits.variants:
        largest = max(entries, key=lambda entry: entry.size)
        raise fault(
            f"the params ask for {total:,} variants ({largest.size:,} here), "
            f"over the limit of {settings.limits.variants:,}",
            largest.where,
            limit_hint("variants"),
        )


def _distinct(variants: list[Variant], report: Report) -> list[Variant]:
    by_name: dict[str, Variant] = {}
    clashes: dict[tuple[Location, Location], Diagnostic] = {}
    for variant in variants:
        if not 0 < len(variant.name) <= _MAX_NAME:
            message = f"a shader's name must have 1 to {_MAX_NAME} characters"
            report.error(message, variant.where, "give the variant a short NAME")
        elif (first := by_name.setdefault(variant.name.lower(), variant)) is not variant:
            if first.name == variant.name:
                message = f"two shaders are called '{variant.name}'"
            else:
                message = (
                    f"the names '{first.name}' and '{variant.name}' differ only in letter case"
                )
            hint = f"the other is at {first.where}"
            if first.where == variant.where:
                hint = "two values of an axis give the same suffix"
            clashes.setdefault(
                (first.where, variant.where), Diagnostic(message, variant.where, hint)
            )
    report.add(*clashes.values())
    return list(by_name.values())


def select(variants: list[Variant], patterns: tuple[str, ...], report: Report) -> list[Variant]:
    """What `--only` keeps."""
    if not patterns:
        return variants
    kept: set[Variant] = set()
    for pattern in patterns:
        matching = [variant for variant in variants if fnmatchcase(variant.name, pattern)]
        if not matching:
            hint = suggest(pattern, (variant.name for variant in variants))
            report.error(f"--only '{pattern}' matches no shader", hint=hint)
        kept.update(matching)
    return [variant for variant in variants if variant in kept]
