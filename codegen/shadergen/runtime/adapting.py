"""A prepared call with other values of its attrs, such as the position of the next token.

Only the formulas that read an attr are computed again. Most of them end in a push constant or in
the grid. Every other one must give what it gave before, or the call is prepared anew.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.ops.definition import Op, Step
from shadergen.ops.fit import numbers_of
from shadergen.ops.formulas import Formula, Tree, evaluate
from shadergen.ops.plan import solve
from shadergen.ops.shapes import case_sizes, reads
from shadergen.registry.nearness import nearest_first
from shadergen.registry.pack import pack_scalar
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.calls import OpCall, PreparedStep
from shadergen.runtime.launch import groups_for
from shadergen.runtime.selection import Case
from shadergen.runtime.work import Launch

TunedCases = Sequence[tuple[Mapping[str, int], Sequence[str]]]


class _Patch(NamedTuple):
    block: BindingPoint | None  # None for the push constants
    offset: int
    scalar: str
    tree: Tree


class _StepChanges(NamedTuple):
    patches: list[_Patch]
    grid: list[Tree]  # empty if no attr changes it
    params: Mapping[str, Any]  # those that its formulas read


class Adapter:
    def __init__(self, op: Op, call: OpCall, case: Case, tuned: TunedCases) -> None:
        """`op` has the rules of all shaders. `tuned` are the cases by which they are chosen."""
        self._call, self._op, self._tuned = call, op, tuned
        self._own = solve(op, *case, call.steps[0].shader.params)
        self._values = {**call.steps[0].shader.params, **self._own}
        self._defaults = {attr.name: attr.default for attr in op.attrs if attr.type != "shape"}
        self._shapes = [(a.name, case.attrs.get(a.name)) for a in op.attrs if a.type == "shape"]
        self._varying, self._sizes = set(self._defaults), []
        for name, formula in op.sizes.items():
            if self._changing([formula]):
                self._varying.add(name)
                self._sizes.append((name, formula.tree))

        fixed = [*op.requires, *op.ranks.values(), *(d for t in op.tensors for d in t.dims)]
        fixed += [each for step in op.steps for rule in step.shaders for each in rule.requires]
        self._steps = []
        for step, prepared in zip(call.op.steps, call.steps, strict=True):
            specialized = [c.name for c in prepared.shader.spec_constants if c.name]
            fixed += [
                *step.local_size,
                *(f for n in specialized for f in step.constants.get(n, ())),
            ]
            self._steps.append(self._changes(step, prepared))
        fixed = self._changing(fixed)
        # A parameter differs from shader to shader, so no one value of such a formula tells.
        self._is_usable = all(name in self._own for each in fixed for name, _ in reads(each))
        self._fixed = [each.tree for each in fixed]
        self._before = self._outcome(self._values) if self._is_usable else None

    def _changing(self, formulas: Iterable[Formula]) -> list[Formula]:
        return [each for each in formulas if any(name in self._varying for name, _ in reads(each))]

    def _changes(self, step: Step, prepared: PreparedStep) -> _StepChanges:
        shader, patches = prepared.shader, []
        uniforms = [b for b in shader.bindings if b.type == "uniform_buffer"]
        blocks = [
            (None, shader.push_constants),
            *(((b.set, b.binding), b.members) for b in uniforms),
        ]
        for block, members in blocks:
            for member in members:
                formulas = step.constants[member.name]
                for (offset, scalar), formula in zip(numbers_of(member), formulas, strict=True):
                    if self._changing([formula]):
                        patches.append(_Patch(block, offset, scalar, formula.tree))
        grid = [each.tree for each in step.global_size] if self._changing(step.global_size) else []
        params = {name: value for name, value in shader.params.items() if name not in self._own}
        return _StepChanges(patches, grid, {} if prepared is self._call.steps[0] else params)

    def _outcome(self, values: Mapping[str, Any]) -> list[Any]:
        found: list[Any] = [repr(evaluate(tree, values)) for tree in self._fixed]  # 0.0 == -0.0
        if self._tuned:
            found.append(nearest_first(self._tuned, case_sizes(self._op, values)))
        return found

    def adapt(self, attrs: Mapping[str, Any]) -> OpCall | None:
        """None also if something is wrong, which preparing the call will then tell."""
        if not self._is_usable or any(attrs.get(name) != value for name, value in self._shapes):
            return None
        values = self._values.copy()
        for name, default in self._defaults.items():
            values[name] = attrs.get(name, default)
        try:
            for name, tree in self._sizes:
                values[name] = int(evaluate(tree, values))
            if self._outcome(values) != self._before:
                return None
            device, op, tensors, steps = self._call
            new = [self._step(*each, values) for each in zip(steps, self._steps, strict=True)]
        except (ArithmeticError, ValueError, TypeError):
            return None
        return OpCall(device, op, tensors, new)

    def _step(
        self, step: PreparedStep, changes: _StepChanges, values: Mapping[str, Any]
    ) -> PreparedStep:
        (code, push, groups), blocks, fixed = step[:3]
        values = {**values, **changes.params} if changes.params else values
        if changes.grid:
            sizes = [int(evaluate(tree, values)) for tree in changes.grid]
            if min(sizes) < 0 or (all(sizes) and not all(groups)):
                raise ValueError("the sizes of its blocks were not checked")
            groups = groups_for(code, sizes)
        for block, offset, scalar, tree in changes.patches:
            number = pack_scalar(scalar, evaluate(tree, values), "")
            old = push if block is None else blocks[block]
            new = old[:offset] + number + old[offset + len(number) :]
            if block is None:
                push = new
            else:
                blocks = {**blocks, block: new}
        if blocks is not step.blocks:
            upload = self._call.device.backend.upload
            changed = [place for place in blocks if blocks[place] is not step.blocks[place]]
            fixed = {**fixed, **{place: [upload(blocks[place], host=True)] for place in changed}}
        return PreparedStep(Launch(code, push, groups), blocks, fixed, *step[3:])
