"""Which shaders serve an op on a device."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from shadergen.diagnostics import DeviceError
from shadergen.ops import fit
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import (
    interface_of,
    overrides_of,
    trace_lookup,
)
from shadergen.registry.registry import Registry, ShaderInfo

Typing = Mapping[str, str]


class Unserved(DeviceError):
    """The op has no shader for these dtypes on this device. Other dtypes may have one."""


def misfit(op: Op, index: int, shader: ShaderInfo) -> str:
    """Why a shader cannot serve a step at any dtype; empty if it can."""
    compute = shader.stage == "compute"
    problems = fit.problems(op, index, interface_of(shader), shader.params, compute)
    return next((problem for problem, _, _ in problems), "")


def select(registry: Registry, profile: DeviceProfile, op: Op, typing: Typing) -> list[ShaderInfo]:
    """The shader of each step. The build checked none that an override or tuning brings in."""
    tags = op.tags(typing)
    refusal = f"{op.name} cannot run as {tags[0]} on {profile.name}"
    shaders = []
    for index, step in enumerate(op.steps):
        try:
            shader = registry.lookup(step.op, *tags, device=profile)
        except LookupError as error:
            kind = DeviceError if step.op in overrides_of(registry) else Unserved
            raise kind(f"{refusal}: {error}") from None
        if problem := misfit(op, index, shader):
            raise DeviceError(f"{op.name} does not fit the shader {shader.name}: {problem}")
        if problem := fit.type_problem(op, index, interface_of(shader), typing):
            _, verdicts = trace_lookup(registry, step.op, tags, profile)
            lost = "".join(f"\n  {key} ({name}): {why}" for key, name, why in verdicts if why)
            raise Unserved(f"{refusal}: the look-up gives {shader.name}, where {problem}{lost}")
        shaders.append(shader)
    interfaces = [[interface_of(shader)] for shader in shaders]
    if problems := [problem for problem, _, _ in fit.tensor_problems(op, interfaces)]:
        names = ", ".join(shader.name for shader in shaders)
        raise DeviceError(f"{op.name} does not fit {names}: {problems[0]}")
    return shaders


def served(registry: Registry, profile: DeviceProfile, op: Op) -> Iterator[list[ShaderInfo]]:
    """The shaders for each choice of dtypes that the device can run."""
    for typing in op.typings():
        try:
            yield select(registry, profile, op, typing)
        except Unserved:
            continue
