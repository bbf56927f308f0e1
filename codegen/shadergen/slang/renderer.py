"""A rendered Slang template becomes a job with every file that it may import or include."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs.project import Project
from shadergen.model.jobs import Flags, Job, Staged, Text
from shadergen.model.variants import Variant
from shadergen.render.flags import asked_flags, subgroup_size_for
from shadergen.render.renderer import Rendered, Renderer, Variables
from shadergen.slang.source import dependencies, entry_points
from shadergen.storage import digest

_SPIRV_OF = {"vulkan1.0": "1.0", "vulkan1.1": "1.3", "vulkan1.2": "1.5"}  # later ones: 1.6
_LEVELS = {"none": [], "performance": ["-O2"], "size": ["-O1"]}


class SlangSources(NamedTuple):
    """Each file is named by the absolute path at which the compiler will look for it."""

    own: list[Staged]  # the template, and what becomes a part of it
    imported: list[Staged]
    folders: list[str]


class SlangRenderer(Renderer):
    language = "slang"

    def __init__(self, project: Project) -> None:
        super().__init__(project, {"TARGET": project.target.key})
        self._target = project.target

    def split(self, variant: Variant) -> list[Variant]:
        if variant.controls.entry is not None:
            return [variant]
        try:
            files = self._sources(variant, self._variables_of(variant, self._register_for(variant)))
        except BuildError:  # it is reported if the variant is built
            return [variant]
        names = dict.fromkeys(each.name for file in files.own for each in entry_points(file.text))
        return [
            variant._replace(
                name=f"{variant.name}_{name.replace('::', '_')}"
                if names.keys() != {name}
                else variant.name,
                controls=variant.controls._replace(entry=name),
            )
            for name in names
        ] or [variant]

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        (source, *parts), imported, folders = self._sources(
            variant, self._variables_of(variant, pairs)
        )
        if variant.controls.entry is None:
            hint = 'mark a function with [shader("compute")], or name one with `entry`'
            raise fault("this has no entry point", Location(variant.template.path, 1), hint)
        comment, registrations = self._declared(variant, pairs, _own_part(source, variant))
        job = Job(source, (*parts, *imported), self._flags(variant), tuple(folders))
        size = subgroup_size_for(variant, self._settings)
        return Rendered(variant, source.text, comment, registrations, job, size, [])

    def _flags(self, variant: Variant) -> Flags:
        """All are in the compiler's own words, since its optimizer is no step of its own."""
        controls = variant.controls
        level = self._expand(controls.optimize, variant, controls.optimize_where)
        asked = asked_flags(variant, level, self._settings)
        if any(each.startswith("-I") for each in controls.flags):
            hint = "list the folder under include_dirs"
            raise fault("-I among the flags would hide modules from the build", variant.where, hint)
        words = ["-target", self._target.key, *_LEVELS[asked.optimize]]
        spirv = asked.target_spv or (asked.target_env and _SPIRV_OF.get(asked.target_env, "1.6"))
        if not self._target.is_text:
            words += ["-g1"] * asked.debug
            if spirv and "-profile" not in controls.flags:
                words += ["-profile", f"spirv_{spirv.replace('.', '_')}"]
        macros = {**self._settings.macros, **controls.macros}
        words += [f"-D{name}={value}" for name, value in macros.items() if value is not None]
        words += ["-entry", controls.entry] if controls.entry else []
        return Flags("any", asked.target_env, extra=shlex.join([*words, *controls.flags]))

    def _sources(self, variant: Variant, variables: Variables) -> SlangSources:
        template = variant.template
        folders = self._search.folders(variant.controls.include_dirs, template.plain)
        text = self._of_variant(variant, template.path, template.jinja, variables)
        source = _staged(template.path.removesuffix("t" * template.jinja), "the source", text)
        found = {source.name: source}
        own, waiting = {source.name}, [source]
        for file in waiting:
            for place, path, is_imported in self._needed(file, folders):
                if file.name in own and not is_imported:
                    own.add(place)
                if place not in found:
                    found[place] = self._module(variant, variables, place, path)
                    waiting.append(found[place])
        imported = [file for file in waiting if file.name not in own]
        return SlangSources([file for file in waiting if file.name in own], imported, folders)

    def _needed(self, file: Staged, folders: list[str]) -> Iterator[tuple[str, str, bool]]:
        """All that a name could mean, so that the compiler chooses as among the originals."""
        for spellings, is_imported in dependencies(file.text):
            for folder in (os.path.dirname(file.name), *folders):
                for spelling in spellings:
                    place = os.path.normpath(os.path.join(folder, spelling.replace("\\", "/")))
                    in_jinja = place.endswith(".slang") and self._search.files.find(f"{place}t")
                    if path := in_jinja or self._search.files.find(place):
                        yield place, path, is_imported

    def _module(self, variant: Variant, variables: Variables, place: str, path: str) -> Staged:
        """It sees the variant's parameters. Its fault counts only if the compiler reads it."""
        label = self._search.label(path)
        try:
            if variant.template.plain:
                return _staged(place, label, self._as_it_is(path))
            jinja = self._language.template_at(path, "").jinja
            return _staged(place, label, self._template(path, jinja, variables, has_params=False))
        except BuildError as error:
            told = error.diagnostics[0]
            planted = _staged(place, label, Text("#error\n", partial(Location, path)))
            return planted._replace(faults={1: lambda: told})


def _staged(name: str, label: str, text: Text) -> Staged:
    return Staged(name, label, text.text, digest(text.text), text.locate, {})


def _own_part(source: Staged, variant: Variant) -> Text:
    """Among several entry points, a comment belongs to the one that follows it."""
    points, text = list(entry_points(source.text)), source.text
    names = [each.name for each in points]
    if len(set(names)) < 2 or variant.controls.entry not in names:
        return Text(text, source.locate)
    at = names.index(str(variant.controls.entry))
    start = points[at - 1].offset if at else 0
    return Text("\n" * text.count("\n", 0, start) + text[start : points[at].offset], source.locate)
