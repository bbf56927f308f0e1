"""Which shaders serve an op on a device."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.ops import fit
from shadergen.ops.definition import Op
from shadergen.ops.plan import solve, unmet
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import OVERRIDE, decide
from shadergen.registry.interface import Interface
from shadergen.registry.internals import (
    interface_of,
    overrides_of,
    subgroup_size_of,
    trace_lookup,
)
from shadergen.registry.registry import Registry, ShaderInfo

Typing = Mapping[str, str]
Pinned = Mapping[int, ShaderInfo]  # by the index of its step: a shader that the caller chose
UNPINNED: Pinned = {}


class Case(NamedTuple):
    """What a call gives an op, apart from dtypes and data."""

    shapes: Mapping[str, Sequence[Any]]
    attrs: Mapping[str, Any]


class Unserved(DeviceError):
    """The op has no shader for these dtypes on this device. Other dtypes may have one."""


class Refused(Unserved, ValueError):
    """The inputs do not suit the shader that the caller chose, or any that the op has."""


def misfit(op: Op, index: int, shader: ShaderInfo) -> str:
    """Why a shader cannot serve a step at any dtype; empty if it can."""
    seen, compute = op.for_shader(index, shader.name), shader.stage == "compute"
    problems = fit.problems(seen, index, interface_of(shader), shader.params, compute)
    return next((problem for problem, _, _ in problems), "")


def unmet_condition(op: Op, shaders: Sequence[ShaderInfo], case: Case) -> tuple[int, str] | None:
    """The first step whose shader's own `requires` fail, and the condition with its values."""
    for index, shader in enumerate(shaders):
        if (rule := op.steps[index].rule_for(shader.name)) and rule.requires:
            values = {**shader.params, **solve(op, *case, shaders[0].params)}
            if problem := unmet(op, rule.requires, values):
                return index, f"{shader.name} {problem}"
    return None


def select(
    registry: Registry,
    profile: DeviceProfile,
    op: Op,
    typing: Typing,
    case: Case | None = None,
    pinned: Pinned = UNPINNED,
) -> list[ShaderInfo]:
    """The shader of each step. With a `case`, one whose own `requires` fail is passed over.

    Its twin is `detail::Choice` in the generated C++ `ops` header.
    """
    shaders = [
        pinned.get(index) or _look_up(registry, profile, op, index, typing)
        for index in range(len(op.steps))
    ]
    for index, shader in pinned.items():
        if problem := fit.type_problem(op, index, interface_of(shader), typing):
            raise Refused(f"{op.name} cannot use {shader.name} for these dtypes: {problem}")
    passed_over: list[dict[str, str]] = [{} for _ in op.steps]  # shader → why
    while case and (failure := unmet_condition(op, shaders, case)):
        index, why = failure
        if index in pinned:
            raise Refused(f"{op.name}: {why}")
        passed_over[index][shaders[index].name] = why
        shaders[index] = _next_best(registry, profile, op, index, typing, passed_over[index])
    _check_tensors(op, shaders)
    return shaders


def _look_up(
    registry: Registry, profile: DeviceProfile, op: Op, index: int, typing: Typing
) -> ShaderInfo:
    """The build checked no shader that an override or tuning brings in."""
    step, tags = op.steps[index], op.tags(typing)
    refusal = f"{op.name} cannot run as {tags[0]} on {profile.name}"
    try:
        shader = registry.lookup(step.op, *tags, device=profile)
    except LookupError as error:
        kind = DeviceError if step.op in overrides_of(registry) else Unserved
        raise kind(f"{refusal}: {error}") from None
    _check_fit(op, index, shader)
    if problem := fit.type_problem(op, index, interface_of(shader), typing):
        _, verdicts = trace_lookup(registry, step.op, tags, profile)
        lost = "".join(f"\n  {key} ({name}): {why}" for key, name, why in verdicts if why)
        raise Unserved(f"{refusal}: the look-up gives {shader.name}, where {problem}{lost}")
    return shader


def _next_best(
    registry: Registry,
    profile: DeviceProfile,
    op: Op,
    index: int,
    typing: Typing,
    passed_over: Mapping[str, str],
) -> ShaderInfo:
    """What the look-up gives without the shaders passed over. Nothing replaces an override."""

    def needs(name: str) -> tuple[Interface, int]:
        return interface_of(registry.shader(name)), subgroup_size_of(registry.shader(name))

    registered, reasons = op.steps[index].op, list(passed_over.values())
    keys = registry.table()[registered]
    if OVERRIDE in keys or registered in overrides_of(registry):
        raise Refused(f"{op.name}: {reasons[0]}; it is an override, so no other shader is tried")
    left = {key: name for key, name in keys.items() if name not in passed_over}
    winner, verdicts = decide(left, op.tags(typing), needs, profile)
    if winner is None:
        reasons += [f"{key} ({name}): {why}" for key, name, why in verdicts]
    else:
        shader = registry.shader(winner)
        if not (problem := fit.type_problem(op, index, interface_of(shader), typing)):
            return shader
        reasons.append(f"{winner}: {problem}")
    raise Refused("\n  ".join([f"{op.name}: no shader is left for these inputs:", *reasons]))


def _check_fit(op: Op, index: int, shader: ShaderInfo) -> None:
    if problem := misfit(op, index, shader):
        raise DeviceError(f"{op.name} does not fit the shader {shader.name}: {problem}")


def _check_tensors(op: Op, shaders: Sequence[ShaderInfo]) -> None:
    interfaces = [[interface_of(shader)] for shader in shaders]
    if problems := [problem for problem, _, _ in fit.tensor_problems(op, interfaces)]:
        names = ", ".join(shader.name for shader in shaders)
        raise DeviceError(f"{op.name} does not fit {names}: {problems[0]}")


def served(
    registry: Registry,
    profile: DeviceProfile,
    op: Op,
    case: Case | None = None,
    pinned: Pinned = UNPINNED,
) -> Iterator[list[ShaderInfo]]:
    """The shaders for each choice of dtypes that the device can run."""
    for typing in op.typings():
        try:
            yield select(registry, profile, op, typing, case, pinned)
        except Unserved:
            continue
