"""What a build says of a SPIR-V module that did not come from GLSL."""

from __future__ import annotations

import json

from shadergen.builder.tools import Compiled
from shadergen.model.jobs import Outcome
from shadergen.model.variants import STAGES
from shadergen.render.renderer import Rendered
from shadergen.spirv.module import InvalidSpirv, Module, is_whole, stage_of
from shadergen.spirv.reflect import reflect, with_subgroup_size
from shadergen.storage import digest


def outcome_of(code: bytes, target_env: str) -> Outcome:
    """Raises InvalidSpirv, with the rest of a sentence about the module."""
    try:
        interface = reflect(code, target_env)
        if not is_whole(code):
            raise InvalidSpirv("it is cut off")
    except InvalidSpirv as error:
        raise InvalidSpirv(f"is no sound SPIR-V: {error}") from None
    names = json.loads(interface).get("entry_points", ["main"])
    if len(names) != 1:
        found = f"the entry points {', '.join(names)}" if names else "no entry point"
        raise InvalidSpirv(f"has {found}, and a shader needs a module with just one")
    if not Module(code).stage:
        raise InvalidSpirv("is not for a stage of Vulkan")
    return Outcome(code, interface=interface, digest=digest(code))


def with_module(compiled: Compiled, outcome: Outcome, rendered: Rendered) -> Compiled:
    assert outcome.code
    size, target = rendered.subgroup_size, rendered.job.flags.target_env
    return compiled._replace(
        code=outcome.code,
        digest=outcome.digest,
        stage=STAGES[stage_of(outcome.code)],
        interface=with_subgroup_size(outcome.interface, size, target),
    )
