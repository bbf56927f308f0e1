"""Which shaders serve an op on a device."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.ops import fit
from shadergen.ops.definition import Op
from shadergen.ops.plan import solve, unmet
from shadergen.ops.shapes import case_sizes
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import OVERRIDE, TUNED, asked_tags, split_tags
from shadergen.registry.internals import (
    described,
    interface_of,
    is_dropped,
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
    """The shader of each step.

    With a `case`, tuning goes by its sizes, and a shader whose own `requires` fail is passed over.
    Its twin is `detail::Choice` in the generated C++ `ops` header.
    """
    choice = _Selection(registry, profile, op, typing, pinned)
    shaders = choice.shaders()
    if case is not None:
        choice.sizes = case_sizes(op, solve(op, *case, shaders[0].params))
        shaders = choice.shaders()
        while failure := unmet_condition(op, shaders, case):
            choice.pass_over(*failure, shaders)
            shaders = choice.shaders()
    if gone := [shader.name for shader in shaders if is_dropped(registry, shader.name)]:
        raise Unserved(f"{op.name} needs {gone[0]}, which was dropped: no usage file lists it")
    _check_tensors(op, shaders)
    return shaders


class _Selection:
    def __init__(
        self, registry: Registry, profile: DeviceProfile, op: Op, typing: Typing, pinned: Pinned
    ) -> None:
        self._registry, self._profile, self._op = registry, profile, op
        self._typing, self._pinned = typing, pinned
        self._passed_over: list[dict[str, str]] = [{} for _ in op.steps]  # shader → why
        self.sizes: dict[str, int] | None = None

    def shaders(self) -> list[ShaderInfo]:
        return [self._shader(index) for index in range(len(self._op.steps))]

    def pass_over(self, index: int, why: str, shaders: Sequence[ShaderInfo]) -> None:
        if index in self._pinned:
            raise Refused(f"{self._op.name}: {why}")
        self._passed_over[index][shaders[index].name] = why

    def _shader(self, index: int) -> ShaderInfo:
        """The build checked no shader that an override or tuning brings in."""
        op, registry = self._op, self._registry
        if shader := self._pinned.get(index):
            if problem := fit.type_problem(op, index, interface_of(shader), self._typing):
                raise Refused(f"{op.name} cannot use {shader.name} for these dtypes: {problem}")
            return shader
        registered, tags = op.steps[index].op, op.tags(self._typing)
        name, verdicts = trace_lookup(registry, registered, tags, self._profile, self.sizes)
        if self._passed_over[index]:
            return self._next_best(index, verdicts)
        refusal = f"{op.name} cannot run as {tags[0]} on {self._profile.name}"
        lost = "".join(f"\n  {key} ({loser}): {why}" for key, loser, why in verdicts if why)
        if name is None:
            kind = DeviceError if registered in overrides_of(registry) else Unserved
            raise kind(f"{refusal}: no shader for op {registered!r} with tags {list(tags)}:{lost}")
        shader = described(registry, name)
        if problem := self._type_problem(index, shader):
            raise Unserved(f"{refusal}: the look-up gives {name}, where {problem}{lost}")
        return shader

    def _next_best(self, index: int, verdicts: Sequence[tuple[str, str, str]]) -> ShaderInfo:
        """The look-up's first candidate that is not passed over. Nothing replaces an override."""
        op, reasons = self._op, dict(self._passed_over[index])
        asked = asked_tags(op.tags(self._typing), self._profile)
        for key, name, why in verdicts:
            if key == OVERRIDE:
                raise Refused(
                    f"{op.name}: {reasons[name]}; it is an override, so no other is tried"
                )
            if name in reasons or (key != TUNED and not set(split_tags([key])) <= set(asked)):
                continue
            shader = described(self._registry, name)
            if self._profile.lacks(interface_of(shader), subgroup_size_of(shader)):
                reasons[name] = f"{name}: {why}"
            elif problem := self._type_problem(index, shader):
                reasons[name] = f"{name}: {problem}"
                break
            else:
                return shader
        lines = "".join(f"\n  {reason}" for reason in reasons.values())
        raise Refused(f"{op.name}: no shader is left for these inputs:{lines}")

    def _type_problem(self, index: int, shader: ShaderInfo) -> str:
        """Raises for a shader that fits at no dtype."""
        if problem := misfit(self._op, index, shader):
            raise DeviceError(f"{self._op.name} does not fit the shader {shader.name}: {problem}")
        return fit.type_problem(self._op, index, interface_of(shader), self._typing)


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
