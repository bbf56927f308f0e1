"""The shaders that could serve an op besides those that a look-up gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shadergen.diagnostics import some, suggest
from shadergen.ops import fit
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import interface_of, subgroup_size_of
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime.selection import Pinned, Typing, misfit

# The kinds of reason why a shader cannot serve, in the order in which they are looked for.
MISFIT, OTHER_DTYPE, OTHER_OP, DEVICE = "misfit", "dtype", "op", "device"
UNRELATED = "unrelated"  # a misfit that is another op's, and only shares a template with this one


class Candidate(NamedTuple):
    shader: ShaderInfo
    kind: str = ""  # empty if it can serve, as far as no shapes are known
    why: str = ""


def candidates(
    registry: Registry, profile: DeviceProfile, op: Op, index: int, typing: Typing
) -> list[Candidate]:
    """For the step at `index`: its registered shaders, their templates' other variants, and
    the shaders that a pattern under `shaders` matches."""
    step, table = op.steps[index], registry.table()
    owners = {name: owner for owner, keys in table.items() for name in keys.values()}

    def judge(shader: ShaderInfo) -> Candidate:
        foreign = shader.name in owners and shader.name not in table[step.op].values()
        if problem := misfit(op, index, shader):
            return Candidate(shader, UNRELATED if foreign else MISFIT, problem)
        if problem := fit.type_problem(op, index, interface_of(shader), typing):
            return Candidate(shader, OTHER_DTYPE, problem)
        # A few numbers can agree by chance, so another op's shader is never taken on that evidence.
        if foreign:
            return Candidate(shader, OTHER_OP, f"it is registered for {owners[shader.name]}")
        if problem := _lack(profile, shader):
            return Candidate(shader, DEVICE, problem)
        return Candidate(shader)

    return [judge(shader) for shader in related(registry, op, index)]


def pin(registry: Registry, profile: DeviceProfile, op: Op, names: Sequence[str]) -> Pinned:
    """The steps that the shaders of `Operator.using` take. Raises LookupError or ValueError."""
    count = len(op.steps)
    if len(names) not in (1, count):
        each = f", or one for each of its {count} steps" if count > 1 else ""
        raise ValueError(f"{op.name}: using() takes one shader{each}, not {len(names)}")
    shaders = [_named(registry, op, name) for name in names]
    pinned = dict(enumerate(shaders))
    if len(shaders) < count:
        pinned = dict.fromkeys(_steps_for(registry, op, shaders[0]), shaders[0])
    for index, shader in pinned.items():
        if problem := misfit(op, index, shader) or _lack(profile, shader):
            usable = [
                other.name
                for other in related(registry, op, index)
                if not (misfit(op, index, other) or _lack(profile, other))
            ]
            hint = f"; it can use {some(usable)}" if usable else ""
            raise ValueError(f"{op.name} cannot use {shader.name}: {problem}{hint}")
    return pinned


def related(registry: Registry, op: Op, index: int) -> list[ShaderInfo]:
    step = op.steps[index]
    templates = {registry.shader(name).template for name in registry.table()[step.op].values()}
    shaders = map(registry.shader, registry.names())
    return [each for each in shaders if each.template in templates or step.rule_for(each.name)]


def _lack(profile: DeviceProfile, shader: ShaderInfo) -> str:
    missing = profile.lacks(interface_of(shader), subgroup_size_of(shader))
    return f"the device lacks {', '.join(missing)}" if missing else ""


def _named(registry: Registry, op: Op, name: str) -> ShaderInfo:
    if not isinstance(name, str):
        raise TypeError(f"{op.name}: using() takes the names of shaders, not {name!r}")
    if name not in registry.names():
        known = {each.name for at in range(len(op.steps)) for each in related(registry, op, at)}
        hint = suggest(name, known) or f"it can use {some(sorted(known))}"
        raise LookupError(f"{op.name}: no shader is named {name!r}; {hint}")
    return registry.shader(name)


def _steps_for(registry: Registry, op: Op, shader: ShaderInfo) -> list[int]:
    """The steps that it fits. Where that is several, those that it is a candidate for."""
    problems = [misfit(op, index, shader) for index in range(len(op.steps))]
    fitting = [index for index, problem in enumerate(problems) if not problem]
    if not fitting:
        lines = "".join(f"\n  {s.op}: {why}" for s, why in zip(op.steps, problems, strict=True))
        raise ValueError(f"{op.name} cannot use {shader.name} for any of its steps:{lines}")
    table = registry.table()
    registered = [at for at in fitting if shader.name in table[op.steps[at].op].values()]
    near = [at for at in fitting if shader in related(registry, op, at)]
    steps = registered or near or fitting
    if len(names := dict.fromkeys(op.steps[index].op for index in steps)) > 1:
        problem = f"{shader.name} fits the steps {', '.join(names)}"
        raise ValueError(f"{op.name}: {problem}; give using() one name for each step")
    return steps
