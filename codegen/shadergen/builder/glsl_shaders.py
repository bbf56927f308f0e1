"""What the compiler made of rendered GLSL, in the author's terms."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.builder.authors_lines import with_authors_lines
from shadergen.builder.tools import Compiled
from shadergen.diagnostics import Code, Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.model.shaders import parse_interface
from shadergen.model.variants import STAGES
from shadergen.render.renderer import Rendered
from shadergen.spirv.module import stage_of
from shadergen.spirv.overlaps import overlap_warnings
from shadergen.spirv.reflect import with_subgroup_size
from shadergen.storage import digest
from shadergen.store.keys import inputs_of
from shadergen.toolchain.compilation import Compilation, CompiledJob
from shadergen.toolchain.drivers.front_end import lacking_extensions
from shadergen.toolchain.messages import translate


def compile_all(
    compilation: Compilation, project: Project, shaders: Sequence[Rendered]
) -> list[Compiled]:
    pairs = zip(shaders, compilation.run([each.job for each in shaders]), strict=True)
    return [_compiled(*pair, compilation.compiler.identity, project) for pair in pairs]


def _compiled(rendered: Rendered, steps: CompiledJob, identity: str, project: Project) -> Compiled:
    job, plain, final = rendered.job, steps.plain.outcome, steps.final.outcome
    falls_back = bool(plain.code) and not final.code and not final.interrupted
    messages = plain.messages + (final.messages if plain.code and final.interrupted else ())
    diagnostics = translate(messages, job, project.preset.warnings_fail)
    lacking = (each for each in lacking_extensions(messages) if not plain.code)
    if extension := next((e for e in lacking if e in project.settings.optional_extensions), None):
        message = f"the compiler lacks {extension}, so the variants that need it are dropped"
        diagnostics = [Diagnostic(message, severity="note", code=Code.SHARED)]
    if falls_back:
        where = Location(rendered.variant.template.path, 1)
        message = "the optimizer failed, so the unoptimized shader is used"
        notes = tuple(each.message[:200] for each in final.messages[:2])
        diagnostics.append(Diagnostic(message, where, notes=notes, severity="warning"))
        final = plain
    if final.code and job.flags.debug:
        code = with_authors_lines(final.code, job, project)
        final = final._replace(code=code, digest=digest(code))
    stage = interface = ""
    if final.code:
        stage = STAGES[job.flags.stage or stage_of(final.code)]
        interface = with_subgroup_size(
            plain.interface, rendered.subgroup_size, job.flags.target_env
        )
        diagnostics += overlap_warnings(parse_interface(interface), job)
    return Compiled(
        code=final.code,
        digest=final.digest,
        stage=stage,
        interface=interface,
        diagnostics=diagnostics,
        keys=(steps.plain.key, steps.final.key),
        inputs=inputs_of(job, identity),
        is_live=steps.is_live,
        provisional=falls_back,
    )
