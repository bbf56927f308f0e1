"""What the compiler made of rendered GLSL, in the author's terms."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.builder.tools import Compiled
from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.shaders import parse_interface
from shadergen.model.variants import STAGES
from shadergen.render.renderer import Rendered
from shadergen.spirv.module import stage_of
from shadergen.spirv.overlaps import overlap_warnings
from shadergen.spirv.reflect import with_subgroup_size
from shadergen.store.keys import inputs_of
from shadergen.toolchain.compilation import Compilation, CompiledJob
from shadergen.toolchain.messages import translate


def compile_all(
    compilation: Compilation, warnings_fail: bool, shaders: Sequence[Rendered]
) -> list[Compiled]:
    pairs = zip(shaders, compilation.run([each.job for each in shaders]), strict=True)
    return [_compiled(*pair, compilation.compiler.identity, warnings_fail) for pair in pairs]


def _compiled(
    rendered: Rendered, steps: CompiledJob, identity: str, warnings_fail: bool
) -> Compiled:
    job, plain, final = rendered.job, steps.plain.outcome, steps.final.outcome
    falls_back = bool(plain.code) and not final.code and not final.interrupted
    messages = plain.messages + (final.messages if plain.code and final.interrupted else ())
    diagnostics = translate(messages, job, warnings_fail)
    if falls_back:
        where = Location(rendered.variant.template.path, 1)
        message = "the optimizer failed, so the unoptimized shader is used"
        notes = tuple(each.message[:200] for each in final.messages[:2])
        diagnostics.append(Diagnostic(message, where, notes=notes, severity="warning"))
        final = plain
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
