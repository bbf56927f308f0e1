"""Under `--only`: tells what was dropped from what was never there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.pairing import pair
from shadergen.inputs.params import Entry, only_variant
from shadergen.inputs.project import Project
from shadergen.languages.language import load_class
from shadergen.model.shaders import ShaderTable
from shadergen.model.units import Survey
from shadergen.model.variants import HEADER, Registration, Variant
from shadergen.ops.definition import Op
from shadergen.ops.shader_checks import report_no_shader
from shadergen.render.glsl import GlslRenderer
from shadergen.render.renderer import Renderers


def served_ops(
    ops: Mapping[str, Op], registry: ShaderTable, project: Project, report: Report
) -> dict[str, Op]:
    """Those with a shader for each step. Reports a step that a whole build would not serve."""
    known = set(registry.table)
    missing = {step.op for op in ops.values() for step in op.steps} - known
    served = {name: op for name, op in ops.items() if all(s.op in known for s in op.steps)}
    claims = [each for op in ops.values() for each in op.registers]
    if not missing and all(name in registry.shaders for name, _ in claims):
        return served
    try:
        for name in _registered(project, claims, report):
            known.add(name)
            missing.discard(name)
            if not missing:
                break
    except BuildError:  # a dropped shader may be broken, and what it serves is then unknown
        return served
    for op in ops.values():
        for index, step in enumerate(op.steps):
            if step.op in missing:
                report_no_shader(op, index, known, report)
    return served


def _renderers(project: Project) -> tuple[Renderers, Renderers]:
    """No compiler is at hand, so there is one for each answer of `compiler_supports`."""
    usual = [load_class(each.renderer)(project) for each in project.languages]
    return Renderers(usual), Renderers([*usual, GlslRenderer(project, lambda _: False)])


def declared_variants(project: Project) -> list[Variant]:
    """Those that were dropped too. An entry that is broken has none."""
    renderers, variants, report = _renderers(project)[0], list[Variant](), Report()
    for source in pair(project, Survey({}, {}), report).sources:
        with report.collecting():
            if source in project.called:
                variants += project.called[source]
            elif source.params_file and source.template.stage != HEADER:
                variants += Entry(source, project, renderers.variables).variants(report)
            elif not source.params_file:
                variants.append(only_variant(source.template))
    return renderers.split(variants)


def _registered(
    project: Project, claims: Sequence[tuple[str, Registration]], report: Report
) -> Iterator[str]:
    """The ops of all variants: first those of the params, since a comment takes rendering."""
    renderers, variants = _renderers(project), declared_variants(project)
    names = {variant.name for variant in variants}
    for name, registration in claims:
        if name not in names:
            message = f"registers: no shader is named '{name}'"
            report.error(message, registration.where, report.suggest(name, names))
    yield from (registration.op for _, registration in claims)
    for variant in variants:
        yield from renderers[0].of(variant).ops_in_params(variant)
    for renderer in renderers:
        for variant in variants:
            yield from (each.op for each in renderer.render(variant).registrations)
