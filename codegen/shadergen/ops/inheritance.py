"""A step that names a defined op gets that op's grid and constants, in its own op's terms."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from shadergen.diagnostics import BuildError, fault
from shadergen.model.shaders import Shader, ShaderTable
from shadergen.ops import fit, formulas, shapes
from shadergen.ops.definition import Op, ShaderRule, Step, Tensor, spread
from shadergen.ops.formulas import Formula

_NAME = re.compile(r"\b(numel|rank)\((\w+)\)|(?<![\w.])([A-Za-z]\w*)\b(?!\()")
_NO_RULE = ShaderRule("", {}, None, None, ())
_KEYWORDS = ("and", "or", "not", "if", "else", "True", "False")


def with_inherited(
    op: Op, ops: Mapping[str, Op], registry: ShaderTable, path: tuple[str, ...] = ()
) -> Op:
    """Raises BuildError. A step with a grid of its own takes only the constants that it lacks."""
    steps, requires = list(op.steps), list(op.requires)
    for index, step in enumerate(op.steps):
        inner = None if step.op in (*path, op.name) else ops.get(step.op)
        if not step.global_size and not inner:
            hint = "give the number of invocations, as in `C, N`"
            if step.op != op.name:
                hint += f", or a sound definition of {step.op} to inherit it from"
            raise fault("global_size is missing", op.where("steps", index), hint)
        lacking = _lacking(step, registry) if inner and step.global_size else set()
        if not inner or (step.global_size and lacking.isdisjoint(_constants(inner.steps[0]))):
            continue
        heir = _Heir(op, index, with_inherited(inner, ops, registry, (*path, op.name)), registry)
        steps[index] = heir.step(lacking)
        if not step.global_size:
            heir.check_results(steps)
            requires += heir.conditions(of_the_op=True)
    distinct = {each.text: each for each in requires}
    return replace(op, steps=tuple(steps), requires=tuple(distinct.values()))


def _registered(step: Step, registry: ShaderTable) -> list[Shader]:
    return [registry.shaders[name] for name in registry.table.get(step.op, {}).values()]


def _constants(step: Step) -> set[str]:
    return {*step.constants, *(name for rule in step.shaders for name in rule.constants)}


def _lacking(step: Step, registry: ShaderTable) -> set[str]:
    return {
        member.name
        for shader in _registered(step, registry)
        for member in fit.block_members(shader.interface)
        if member.name not in step.under(step.rule_for(shader.name)).constants
    }


def _product(dims: Sequence[Formula]) -> str:
    return " * ".join(f"numel({spread(d)})" if spread(d) else f"({d.text})" for d in dims) or "1"


class _Heir:
    def __init__(self, op: Op, index: int, inner: Op, registry: ShaderTable) -> None:
        self._op, self._index, self._inner, self._registry = op, index, inner, registry
        if len(inner.steps) > 1:
            raise self._fault("it has several steps", "list them here")
        self._outer = {t.name: self._counterpart(t) for t in (*inner.inputs, *inner.outputs)}
        self._runs: dict[str, Sequence[Formula]] = {n: t.dims for n, t in self._outer.items()}
        self._texts: dict[str, str] = {}  # what each of its names stands for
        self._agreements: list[tuple[Formula, str]] = []
        given = shapes.own_names(op)
        for attr in inner.attrs:
            if attr.name in given and attr.type == "shape":
                self._runs[attr.name] = [Formula(f"*{attr.name}", ["*", attr.name])]
            elif attr.name in given or (attr.default is not None and attr.type != "shape"):
                self._texts[attr.name] = attr.name if attr.name in given else repr(attr.default)
        for tensor in (*inner.inputs, *inner.outputs):
            self._match(tensor)

    def _fault(self, problem: str, hint: str = "") -> BuildError:
        message = f"this step cannot inherit from {self._inner.name}: {problem}"
        hint = hint or "give the step its own global_size and constants"
        return fault(message, self._op.where("steps", self._index), hint)

    def _target(self, tensor: Tensor) -> int | str | None:
        return self._inner.steps[0].bindings.get(tensor.name, tensor.name)

    def _counterpart(self, tensor: Tensor) -> Tensor:
        bindings, names = self._op.steps[self._index].bindings, (tensor.name, self._target(tensor))
        listed = [t for t in self._op.tensors if t.name in bindings and bindings[t.name] in names]
        named = [t for t in self._op.tensors if t.name not in bindings and t.name in names]
        if not listed and not named:
            hint = f"write `bindings: {{TENSOR: {tensor.name}}}`"
            raise self._fault(f"no tensor is its '{tensor.name}'", hint)
        return (listed or named)[0]

    def _match(self, tensor: Tensor) -> None:
        """Its list of sizes, or else its first size, takes all that the others leave."""
        ours, theirs = self._outer[tensor.name].dims, tensor.dims
        lists = [at for at, dim in enumerate(theirs) if spread(dim)] or [0]
        start, end = lists[0], len(ours) - (len(theirs) - lists[0] - 1)
        singles = [*ours[:start], *ours[end:]]
        if len(lists) > 1 or end < start or any(map(spread, singles)):
            raise self._fault(f"{self._outer[tensor.name]} cannot be matched with {tensor}")
        runs = [*([d] for d in ours[:start]), ours[start:end], *([d] for d in ours[end:])]
        for dim, run in zip(theirs, runs, strict=False):
            if name := spread(dim):
                self._agreements.append((Formula(f"numel({name})", ["numel", name]), _product(run)))
                self._runs.setdefault(name, run)
                continue
            self._agreements.append((dim, _product(run)))
            is_bare = isinstance(dim.tree, str) and dim.text not in self._inner.sizes
            if is_bare and tensor in self._inner.inputs:
                self._texts.setdefault(dim.text, _product(run))

    def _text(self, formula: Formula) -> str:
        inner, own = self._inner, shapes.own_names(self._inner)

        def translated(match: re.Match[str]) -> str:
            function, name = match[1], match[2] or match[3]
            if function and name in self._runs:
                run = self._runs[name]
                ranks = " + ".join(f"rank({spread(d)})" if spread(d) else "1" for d in run) or "0"
                return f"({_product(run) if function == 'numel' else ranks})"
            if name in self._texts or name in inner.sizes:
                return f"({self._texts.get(name) or self._text(inner.sizes[name])})"
            if name in own:
                raise self._fault(f"nothing gives its '{name}'", f"add an attr or a size {name}")
            if name in shapes.own_names(self._op) and name not in _KEYWORDS:
                raise self._fault(f"'{name}' is a parameter there, and has another meaning here")
            return name

        return _NAME.sub(translated, formula.text)

    def _parse(self, text: str) -> Formula:
        try:
            return formulas.parse(text)[0]
        except ValueError as error:
            raise self._fault(f"the formula '{text:.60}' cannot be used, since {error}") from None

    def _all(self, theirs: Sequence[Formula]) -> tuple[Formula, ...]:
        return tuple(self._parse(self._text(each)) for each in theirs)

    def step(self, lacking: set[str]) -> Step:
        own, theirs = self._op.steps[self._index], self._inner.steps[0]
        wanted = lacking if own.global_size else _constants(theirs) - own.constants.keys()
        constants = {n: self._all(each) for n, each in theirs.constants.items() if n in wanted}
        step = own._replace(constants={**constants, **own.constants}, shaders=self._rules(wanted))
        if own.global_size:
            return step
        inner = (*self._inner.inputs, *self._inner.outputs)
        return step._replace(
            op=theirs.op,
            bindings={**own.bindings, **{self._outer[t.name].name: self._target(t) for t in inner}},
            global_size=self._all(theirs.global_size),
            local_size=own.local_size or self._all(theirs.local_size),
        )

    def _rules(self, wanted: set[str]) -> tuple[ShaderRule, ...]:
        """One for each shader that inherits something, and then the step's own for the others."""
        own, theirs = self._op.steps[self._index], self._inner.steps[0]
        conditions = () if own.global_size else self.conditions(of_the_op=False)
        registered = {shader.name for shader in _registered(theirs, self._registry)}
        rules = {}
        for name in self._registry.shaders:
            ours, rule = own.rule_for(name) or _NO_RULE, theirs.rule_for(name) or _NO_RULE
            if not rule.pattern and not (conditions and (ours.pattern or name in registered)):
                continue
            if own.global_size:
                rule = _NO_RULE._replace(constants=rule.constants)
            constants = {n: self._all(each) for n, each in rule.constants.items() if n in wanted}
            local = None if own.local_size else rule.local_size and self._all(rule.local_size)
            if not own.global_size or (constants and name in registered):
                rules[name] = ShaderRule(
                    name,
                    {**constants, **ours.constants},
                    ours.global_size or (rule.global_size and self._all(rule.global_size)),
                    local if ours.local_size is None else ours.local_size,
                    (*conditions, *self._all(rule.requires), *ours.requires),
                )

        def is_merged(rule: ShaderRule) -> bool:
            names = {name for name in self._registry.shaders if fnmatchcase(name, rule.pattern)}
            return bool(names) and names <= rules.keys()

        return (*rules.values(), *(rule for rule in own.shaders if not is_merged(rule)))

    def conditions(self, of_the_op: bool) -> list[Formula]:
        """Its own, and that the shapes agree.

        An op's conditions see the parameters of its first step. So those of a later step that
        read one go to that step's shaders.
        """
        own = shapes.own_names(self._inner)

        def is_wanted(formula: Formula) -> bool:
            is_plain = all(name in own for name, _ in shapes.reads(formula))
            return of_the_op == (is_plain or not self._index)

        found = list(self._all(list(filter(is_wanted, self._inner.requires))))
        for dim, ours in self._agreements:
            if is_wanted(dim) and (theirs := self._all([dim])[0]).tree != self._parse(ours).tree:
                found.append(self._parse(f"({theirs.text}) == ({ours})"))
        return found

    def check_results(self, steps: Sequence[Step]) -> None:
        """That they come out as when the op is called alone."""
        op = self._op
        for tensor in (self._outer[name] for name in self._inner.updates):
            if tensor in op.inputs and tensor.name not in op.updates:
                hint = f"add `updates: [{tensor.name}]` to {op.name}"
                raise self._fault(f"its update of {tensor.name} would be lost", hint)
        *earlier, now = (
            [
                use
                for s in _registered(step, self._registry)
                for use in op.bind(step, s.interface).items()
            ]
            for step in steps[: self._index + 1]
        )
        used = [*op.inputs, *(tensor for uses in earlier for _, tensor in uses)]
        outputs = [self._outer[tensor.name] for tensor in self._inner.outputs]
        for binding, tensor in now:
            if tensor in outputs and tensor in used and binding.access != "write":
                problem = f"its output starts as zeros, and {tensor.name} already holds something"
                raise self._fault(problem, "use another temporary, or make the buffer `writeonly`")
