"""Which shaders take part in a contest, and what is known of it before anything runs."""

from __future__ import annotations

import math
from collections.abc import Mapping

from shadergen.ops import fit
from shadergen.ops.definition import Op
from shadergen.ops.plan import plan, solve
from shadergen.ops.shapes import case_sizes
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import OVERRIDE, make_key
from shadergen.registry.internals import interface_of
from shadergen.registry.registry import Registry
from shadergen.runtime import arguments
from shadergen.runtime.candidates import UNRELATED, candidates
from shadergen.runtime.selection import Case, Typing, select, unmet_condition
from shadergen.tuning.contest import Contest

ShaderNames = tuple[str, ...]  # the shader of each step


def registered_ops(registry: Registry, op: Op) -> dict[str, list[int]]:
    """Each has its own contests, and these are its steps. Raises ValueError."""
    steps: dict[str, list[int]] = {}
    for index, step in enumerate(op.steps):
        if OVERRIDE in registry.table()[step.op]:
            raise ValueError(f"{step.op} has an override, which comes before any tuned shader")
        steps.setdefault(step.op, []).append(index)
    return steps


def checked_case(op: Op, case: Case) -> Case:
    """With the inputs in the op's order. Raises TypeError."""
    shapes, attrs = arguments.bind(op, (), {**case.shapes, **case.attrs})
    names = [tensor.name for tensor in op.inputs]
    read = map(arguments.read_shape, shapes, [f"{op.name}: {name}" for name in names])
    return Case(dict(zip(names, read, strict=True)), arguments.read_attrs(op, attrs))


def refuse_empty(op: Op, shapes: Mapping[str, tuple[int, ...]]) -> None:
    if not all(math.prod(shapes[tensor.name]) for tensor in (*op.inputs, *op.outputs)):
        raise ValueError(f"{op.name}: an empty tensor cannot tell a wrong shader from a right one")


class Entrants:
    """Of an op at one case, on one device. Raises what a call of the op would."""

    def __init__(
        self, registry: Registry, profile: DeviceProfile, op: Op, typing: Typing, case: Case
    ) -> None:
        self._registry, self._profile, self._op, self._typing = registry, profile, op, typing
        self.case = checked_case(op, case)
        self._current = select(registry, profile, op, typing, self.case)
        # The standard is what the author registered, not an earlier winner.
        untuned = DeviceProfile(**{**vars(profile), "name": f"{profile.name}, untuned"})
        standard = select(registry, untuned, op, typing, self.case)
        self.standard: ShaderNames = tuple(shader.name for shader in standard)
        params = [shader.params for shader in standard]
        values = solve(op, *self.case, params[0])
        refuse_empty(op, values)
        self._sizes = case_sizes(op, values)
        self._flops = plan(op.for_shaders(self.standard), *self.case, params).flops

    def enter(self, steps: list[int]) -> tuple[Contest, dict[str, ShaderNames]]:
        """The contest of these steps, still without timings, and the rivals of its standard."""
        reference = self.standard[steps[0]]
        names, left_out, unrelated = self._candidates(steps)
        rivals = {}
        for name in names:
            lineup = tuple(name if at in steps else each for at, each in enumerate(self.standard))
            if name == reference:
                continue
            if problem := self._unmet(lineup):
                left_out[name] = problem
            else:
                rivals[name] = lineup
        contest = Contest(
            op=self._op.steps[steps[0]].op,
            key=make_key(self._op.tags(self._typing)),
            shapes=self.case.shapes,
            attrs=self.case.attrs,
            sizes=self._sizes,
            flops=self._flops,
            current=self._current[steps[0]].name,
            reference=reference,
            timings={},
            faulty={},
            left_out=left_out,
            unrelated=unrelated,
        )
        return contest, rivals

    def _candidates(self, steps: list[int]) -> tuple[list[str], dict[str, str], dict[str, str]]:
        """The shaders to try; those that cannot serve, with why; and those meant for others."""
        op, names = self._op, {self._current[steps[0]].name}
        unfit, unrelated = {}, {}
        for index in steps:
            for shader, kind, why in candidates(
                self._registry, self._profile, op, index, self._typing
            ):
                if not kind:
                    names.add(shader.name)
                elif kind == UNRELATED or fit.type_problem(
                    op, index, interface_of(shader), self._typing
                ):
                    unrelated[shader.name] = why
                else:
                    unfit[shader.name] = why
        return sorted(names - unfit.keys() - unrelated.keys()), unfit, unrelated

    def _unmet(self, lineup: ShaderNames) -> str:
        shaders = [self._registry.shader(name) for name in lineup]
        try:
            failure = unmet_condition(self._op, shaders, self.case)
        except ValueError as error:
            return str(error)
        return failure[1].replace(lineup[failure[0]], "it", 1) if failure else ""
