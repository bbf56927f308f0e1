"""What a worker does with a task: render each variant, have it compiled, and describe it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from shadergen import emit
from shadergen.builder.tools import Compiled, Toolset
from shadergen.diagnostics import BuildError, Code, Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.model.jobs import Flags, Job
from shadergen.model.shaders import Shader, encode_shaders
from shadergen.model.units import INPUTS, SHADERS, Reads, ShaderCode, pack_sections
from shadergen.model.values import to_json
from shadergen.model.variants import BOOKKEEPING, Template, Variant
from shadergen.render.renderer import Rendered
from shadergen.storage import digest
from shadergen.store.keys import JobKeys
from shadergen.store.local import Store, Usage


class Slice(NamedTuple):
    """Some or all of the variants of one template."""

    number: int  # of the template
    variants: list[Variant]
    is_whole: bool
    in_output: Mapping[str, ShaderCode]  # their files are there, and need not be sent back


class Task(NamedTuple):
    slices: list[Slice]
    fetched: Mapping[str, bytes] = {}  # cache entries from other machines


class BuiltVariant(NamedTuple):
    """What became of a variant."""

    name: str
    diagnostics: list[Diagnostic]
    compiled: Compiled | None = None  # without its code; None if it could not be rendered
    shader: Shader | None = None  # these two are None after an error
    code: ShaderCode | None = None
    contents: tuple[bytes, bytes] | None = None  # its rendered source and its code


class UnitSummary(NamedTuple):
    """The part of a unit that its shaders decide."""

    surface: str
    places: str
    sections: dict[str, bytes]


class BuiltSlice(NamedTuple):
    """What became of a slice."""

    reads: Reads
    built: list[BuiltVariant]
    summary: UnitSummary | None  # only that of a whole template has it


class PlannedVariant(NamedTuple):
    """What a variant would ask of the caches."""

    name: str
    keys: JobKeys
    flags: Flags
    job: Job | None  # only for a cluster


class UnitMaker:
    """A worker's state for one build."""

    def __init__(self, project: Project, tools: Toolset, store: Store, in_process: bool) -> None:
        self._project, self._tools, self._store = project, tools, store
        self._renderer, self._compile = tools.open(project, store, in_process)
        self._used = project.usage()
        self._over_a_limit: set[Template] = set()

    def build(self, task: Task) -> tuple[list[BuiltSlice], Usage]:
        self._store.fetched, self._store.usage = task.fetched, Usage()
        renderings = [self._render(each.variants) for each in task.slices]
        good = [each for _, found in renderings for each in found if isinstance(each, Rendered)]
        compiled = iter(self._compile(good))
        drafts = []
        for part, (reads, found) in zip(task.slices, renderings, strict=True):
            built = [
                self._describe(each, next(compiled), part) if isinstance(each, Rendered) else each
                for each in found
            ]
            for more in (each.compiled.reads for each in built if each.compiled):
                if more:
                    reads.include(more)
            summary = summarize(self._project, built) if part.is_whole else None
            drafts.append(BuiltSlice(reads, built, summary))
        if not (self._project.settings.remote_cache and self._store.writable):
            self._store.usage.unwritten.clear()  # the build has no use for them
        return drafts, self._store.usage

    def plan(self, task: Task) -> list[PlannedVariant]:
        """For a build that shares its work, and so must know the keys first."""
        planned = []
        for part in task.slices:
            for each in self._render(part.variants)[1]:
                if isinstance(each, Rendered) and (keys := self._tools.of(each).keys(each.job)):
                    travels = self._project.settings.cluster and self._tools.of(each).compiler
                    job = _portable(each.job) if travels else None
                    planned.append(PlannedVariant(each.variant.name, keys, each.job.flags, job))
        return planned

    def _render(self, variants: Sequence[Variant]) -> tuple[Reads, list[Rendered | BuiltVariant]]:
        found: list[Rendered | BuiltVariant] = []
        with self._project.files.recording() as reads:
            for variant in variants:
                if variant.template in self._over_a_limit:  # slow to reach, and the same for all
                    break
                try:
                    found.append(self._renderer.render(variant))
                except BuildError as error:
                    found.append(BuiltVariant(variant.name, list(error.diagnostics)))
                    if error.diagnostics[0].code == Code.LIMIT:
                        self._over_a_limit.add(variant.template)
            if not all(isinstance(each, Rendered) for each in found):
                self._project.files.note_all()
        return reads, found

    def _describe(self, rendered: Rendered, compiled: Compiled, part: Slice) -> BuiltVariant:
        name, diagnostics = rendered.variant.name, [*rendered.warnings, *compiled.diagnostics]
        if not compiled.code:
            return BuiltVariant(name, diagnostics, compiled)
        shader = _shader(rendered, compiled, self._project.target.is_text)
        if self._used and name not in self._used:
            dropped = shader._replace(is_dropped=True)
            return BuiltVariant(name, diagnostics, compiled._replace(code=None), dropped)
        source = rendered.source.encode("utf-8", "replace")
        about = digest(source) if source else "", rendered.variant.template.language
        code = ShaderCode(name, compiled.digest, len(compiled.code), *about, compiled.keys[-1])
        contents = (
            None if part.in_output.get(name, ())[:-1] == code[:-1] else (source, compiled.code)
        )
        return BuiltVariant(name, diagnostics, compiled._replace(code=None), shader, code, contents)


def summarize(project: Project, built: Sequence[BuiltVariant]) -> UnitSummary:
    shaders = [each.shader for each in built if each.shader]
    by_name = sorted(shaders, key=lambda shader: shader.name)
    inputs = {each.name: each.compiled.inputs for each in built if each.compiled}
    sections = {
        SHADERS: encode_shaders(shaders),
        INPUTS: json.dumps(inputs).encode(),
        **emit.sections(
            [each for each in by_name if not each.is_dropped], project.settings, project.preset
        ),
    }
    return UnitSummary(
        surface=digest(encode_shaders(shader.surface for shader in by_name)),
        places=digest(repr([(each.name, each.where, each.registrations) for each in shaders])),
        sections=pack_sections(sections),
    )


def _portable(job: Job) -> Job:
    """Without the way back to the author's lines, which stays on this machine."""
    nowhere, files = partial(Location, ""), (job.source, *job.headers)
    source, *headers = (file._replace(locate=nowhere, faults={}) for file in files)
    return Job(source, tuple(headers), job.flags)


def _shader(rendered: Rendered, compiled: Compiled, is_text: bool) -> Shader:
    variant, comment = rendered.variant, rendered.comment
    params = {key: value for key, value in variant.params.items() if key not in BOOKKEEPING}
    return Shader(
        name=variant.name,
        template=variant.template.name,
        stage=compiled.stage,
        params=to_json(params),
        axes=variant.axes,
        metadata=comment.metadata,
        tile_size=comment.tile_size,
        weight_storage=comment.weight_storage,
        bias_storage=comment.bias_storage,
        subgroup_size=rendered.subgroup_size,
        interface_json=compiled.interface,
        digest=compiled.digest,
        size=len(compiled.code or b""),
        path=variant.template.path,
        where=variant.where,
        registrations=rendered.registrations,
        language=variant.template.language,
        is_text=is_text,
        tags=variant.tags,
        features=variant.features,
    )
