"""Makes a unit of each template that has no current one: expand, render, compile, describe."""

from __future__ import annotations

import importlib
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen import emit
from shadergen.builder import findings
from shadergen.builder.expansion import Expanded, encode_names
from shadergen.builder.tools import Beyond, Compiled, Work
from shadergen.diagnostics import BuildError, Code, Diagnostic
from shadergen.inputs.project import Project
from shadergen.model import units
from shadergen.model.shaders import Shader, encode_shaders
from shadergen.model.units import FINDINGS, INPUTS, SHADERS, VARIANTS, Unit, pack_sections
from shadergen.model.values import to_json
from shadergen.model.variants import BOOKKEEPING
from shadergen.render.renderer import Rendered, Renderer
from shadergen.spirv.overlaps import overlap_warnings
from shadergen.storage import digest


class Made(NamedTuple):
    units: list[Unit]
    contents: dict[str, tuple[bytes, bytes]]  # shader → its rendered source and its SPIR-V
    compiled: dict[str, dict[str, str]]  # each shader that no cache had → what it depends on
    beyond: Beyond = Beyond()


class _Draft(NamedTuple):
    """A template whose variants are with the compiler."""

    expanded: Expanded
    rendered: list[Rendered]
    found: dict[str, list[Diagnostic]]  # for each variant


def make_units(
    project: Project, expansions: Sequence[Expanded], renderer: Renderer, work: Work
) -> Made:
    drafts = [_render(project, expanded, renderer, work) for expanded in expansions]
    # While the compilers are at work, and not after.
    emit.import_formats(project.settings)
    importlib.import_module("shadergen.builder.outputs")
    made = Made([], {}, {})
    for draft in drafts:
        results = work.wait_for([rendered.variant.name for rendered in draft.rendered])
        work.publish([draft.rendered])
        made.compiled.update({name: each.inputs for name, each in results.items() if each.is_new})
        made.units.append(_unit(project, draft, results, made.contents))
    return made._replace(beyond=work.finish())


def _render(project: Project, expanded: Expanded, renderer: Renderer, work: Work) -> _Draft:
    draft = _Draft(expanded, [], {variant.name: [] for variant in expanded.selected})
    with project.files.recording(expanded.reads):
        if expanded.selected:
            expanded.report.add(*renderer.advice(expanded.selected[0]))
        for variant in expanded.selected:
            try:
                rendered = renderer.render(variant)
            except BuildError as error:
                draft.found[variant.name] += error.diagnostics
                if error.diagnostics[0].code == Code.LIMIT:  # slow to reach, and the same for all
                    break
            else:
                draft.rendered.append(rendered)
                draft.found[variant.name] += rendered.warnings
                work.add(rendered)
    return draft


def _unit(
    project: Project,
    draft: _Draft,
    results: Mapping[str, Compiled],
    contents: dict[str, tuple[bytes, bytes]],
) -> Unit:
    expanded, shaders, codes = draft.expanded, [], []
    for rendered in draft.rendered:
        name = rendered.variant.name
        if name not in results:  # it is another shard's
            continue
        compiled = results[name]
        draft.found[name] += compiled.diagnostics
        if compiled.code:
            source = rendered.source.encode("utf-8", "replace")
            contents[name] = (source, compiled.code)
            shaders.append(_shader(rendered, compiled, project.language.name))
            draft.found[name] += overlap_warnings(shaders[-1].interface, rendered.job)
            codes.append(units.Code(name, compiled.digest, len(compiled.code), digest(source)))

    by_name = sorted(shaders, key=lambda shader: shader.name)
    sections = {
        VARIANTS: encode_names(expanded),
        SHADERS: encode_shaders(shaders),
        INPUTS: json.dumps({each.name: results[each.name].inputs for each in shaders}).encode(),
        **emit.sections(by_name, project.settings, project.preset),
    }
    if any(draft.found.values()):
        sections[FINDINGS] = findings.encode_findings(expanded.selected, draft.found)
    if any(each.provisional for each in results.values()):
        sections[units.PROVISIONAL] = b""
    return Unit(
        source=expanded.source,
        reads=expanded.reads,
        declared=expanded.declared,
        where=expanded.where,
        codes=sorted(codes),
        flags=list(dict.fromkeys(rendered.job.flags for rendered in draft.rendered)),
        surface=digest(encode_shaders(shader.surface for shader in by_name)),
        places=digest(repr([(each.name, each.where, each.registrations) for each in shaders])),
        diagnostics=list(expanded.report),
        sections=pack_sections(sections),
    )


def _shader(rendered: Rendered, compiled: Compiled, language: str) -> Shader:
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
        language=language,
    )
