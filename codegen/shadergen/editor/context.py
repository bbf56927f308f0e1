"""A project as an editor has it, and the variants that one of its files belongs to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.builder import pipeline
from shadergen.builder.expansion import offer_headers
from shadergen.builder.tools import Toolset
from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.discovery import discover, is_source, language_of
from shadergen.inputs.files import Files
from shadergen.inputs.names import check_count
from shadergen.inputs.pairing import pair
from shadergen.inputs.params import Entry, only_variant
from shadergen.inputs.settings import DEFAULT_SOURCES, load_settings
from shadergen.languages import DEFAULT, LANGUAGES
from shadergen.model.settings import Settings
from shadergen.model.units import Source, Survey
from shadergen.model.variants import HEADER, Variant
from shadergen.store.local import Store

_ENDINGS = tuple(f".{e}" for each in LANGUAGES.values() for e in each.template_endings)


class Document(NamedTuple):
    """One that is open."""

    path: str  # as a build spells it
    unsaved: Mapping[str, str]  # the text of each that is open
    flags: Mapping[str, Any]  # settings that the editor gives


class NoProject(Exception):
    """The file is none of a project's."""


def settings_for(document: Document) -> Settings:
    """A shader that lies in no project has its own folder as one. Raises BuildError."""
    folder, language = os.path.dirname(document.path), language_of(document.path)
    settings = load_settings(document.flags, folder)
    if not settings.file:
        roots = [
            each.parent for each in Path(document.path).parents if each.name in DEFAULT_SOURCES
        ]
        if roots:
            root = max(roots, key=lambda it: sum((it / name).is_dir() for name in DEFAULT_SOURCES))
            settings = load_settings(document.flags, root)
    is_template = document.path.lower().endswith(language.template_endings)
    if not settings.sources and not settings.commands:
        if not is_template and not any(n.endswith(_ENDINGS) for n in os.listdir(folder)):
            raise NoProject
        settings = settings._replace(sources=(Path(folder),))
    is_its_own = is_template or (
        language is not DEFAULT and is_source(os.path.basename(document.path))
    )
    if not is_its_own and (template := _first_named_in(document, settings)):
        language, is_its_own = language_of(template), True
    if is_its_own and language.name not in settings.language:
        target = settings.target if len(language.targets) > 1 else None
        settings = settings._replace(language=(language.name,), target=target)
    return settings.on_one_machine()._replace(used=(), shard=None, offline=True)


def _first_named_in(document: Document, settings: Settings) -> str:
    """Of a params file, the template of its first entry that is named after one."""
    if not document.path.lower().endswith((".yaml", ".yml")):
        return ""
    text = Files(settings.limits.file_size, document.unsaved).read(document.path)
    paths = {each.name: each.path for each in reversed(discover(settings).templates)}
    keys = re.findall(r"^([\w.]+) *:", text, re.MULTILINE)
    return next((paths[key] for key in keys if key in paths), "")


class EditedProject:
    """Raises BuildError. It writes nothing, not even to the cache."""

    def __init__(self, document: Document, known: Survey) -> None:
        settings, self.path, self.report = settings_for(document), document.path, Report()
        self.files = Files(settings.limits.file_size, document.unsaved)
        self.project = project = pipeline.open_with_calls(settings, self.files)
        store = Store(settings.cache_dir, writable=False)
        self.renderers, self.compile = Toolset(project, lambda _: None).open(project, store, True)
        self.pairing = pair(project, known, self.report)
        offer_headers(project, self.pairing.sources, self.renderers.variables, self.report)

    def sources(self) -> list[Source]:
        """Of a template, its own; of params, theirs; of a header, those that seem to include it."""
        every = [each for each in self.pairing.sources if each.template.stage != HEADER]
        own = [each for each in every if self.path in (each.template.path, each.params_file)]
        if own or self.path in (*self.project.listing.ops, *self.project.listing.params):
            return own
        if self.path == str(self.project.settings.prelude):
            return every
        reached = self._includers({each.template.path for each in every})
        found = [each for each in every if each.template.path in reached]
        return sorted(found, key=lambda each: len(self.files.read(each.template.path)))

    def _includers(self, templates: set[str]) -> list[str]:
        """By its name in their text. Only if no template has it are the headers between read."""
        folder, listing = os.path.dirname(self.path), self.project.listing
        others = {*listing.headers, *(each.path for each in listing.templates)}
        others.update(os.path.join(folder, name) for name in os.listdir(folder))
        found = [self.path]
        for path in found:
            name = os.path.basename(path).removesuffix(".slangt").removesuffix(".slang")
            spellings = {name, name.replace("-", "_")}
            for candidates in (templates, others - templates):
                found += [p for p in sorted(candidates - {*found}) if self._has(p, spellings)]
                if not templates.isdisjoint(found):
                    return found
        return found

    def _has(self, path: str, words: set[str]) -> bool:
        with suppress(BuildError):
            return any(word in self.files.read(path) for word in words)
        return False

    def variants(self, source: Source) -> Iterator[Variant]:
        """Raises BuildError."""
        if source in self.project.called:
            yield from self.project.called[source]
        elif not source.params_file:
            yield from self.renderers.split([only_variant(source.template)])
        else:
            entry = Entry(source, self.project, self.renderers.variables)
            check_count([(entry.size, entry.where)], self.project.settings.limits.variants)
            for variant in entry.variants(self.report):
                yield from self.renderers.split([variant])
