"""Checks of an op definition against every shader that is registered for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from shadergen.diagnostics import Diagnostic, Report, suggest
from shadergen.model.dtypes import DTYPES
from shadergen.model.key_index import KeyIndex
from shadergen.model.shaders import Shader, ShaderTable
from shadergen.ops import fit
from shadergen.ops.definition import TENSORS, Op, Step, aliases
from shadergen.ops.shapes import input_parts
from shadergen.registry.dispatch import split_tags


def check_against_shaders(op: Op, registry: ShaderTable, pruned: bool, report: Report) -> None:
    candidates = []
    for index, step in enumerate(op.steps):
        keys = registry.table.get(step.op)
        if keys is None:
            report_no_shader(op, index, registry.table, report)
            return
        shaders = [registry.shaders[name] for name in dict.fromkeys(keys.values())]
        matched = _matched(step, registry)
        every = list({shader.name: shader for shader in (*shaders, *matched)}.values())
        if not pruned:
            report.add(*_idle_rules(op, index, registry))
        if wrong := list(_wrong_targets(op, index, every)):
            report.add(*wrong)
            return
        found: dict[object, Diagnostic] = {}  # one report of a fault that the shaders share
        for shader in every:
            seen, compute = op.for_shader(index, shader.name), shader.stage == "compute"
            problems = fit.problems(seen, index, shader.interface, shader.params, compute)
            for problem, path, hint in problems:
                message = f"{op.name} does not fit the shader {shader.name}: {problem}"
                where = seen.where(*path)
                found.setdefault((problem, path, where), Diagnostic(message, where, hint))
        report.add(*found.values())
        report.add(*_unused(op, index, every, f"of '{step.op}'"))
        report.add(*_unused_in_rules(op, index, matched))
        report.add(*_wrong_types(op, index, registry, keys, pruned))
        candidates.append([shader.interface for shader in shaders])
    for problem, path, hint in fit.tensor_problems(op, candidates):
        report.error(f"{op.name}: {problem}", op.where(*path), hint)
    _warn_of_hidden_parameters(op, registry, report)


def report_no_shader(op: Op, index: int, registered: Iterable[str], report: Report) -> None:
    name = op.steps[index].op
    hint = report.suggest(name, registered) or (
        f"set REGISTER_FOR: [{name}, [catchall]], or here `registers: {{catchall: SHADER}}`"
    )
    report.error(f"no shader is registered for '{name}'", op.where("steps", index, "op"), hint)


def _matched(step: Step, registry: ShaderTable) -> list[Shader]:
    """What the rules apply to, less the shaders of other ops that a wide pattern catches too."""
    if not step.shaders:
        return []
    templates = {
        op: {registry.shaders[name].template for name in keys.values()}
        for op, keys in registry.table.items()
    }
    foreign = set().union(*templates.values()) - templates[step.op]
    matched = []
    for rule in step.shaders:
        found = [shader for name, shader in registry.shaders.items() if step.rule_for(name) is rule]
        matched += [shader for shader in found if shader.template not in foreign] or found
    return matched


def _idle_rules(op: Op, index: int, registry: ShaderTable) -> Iterator[Diagnostic]:
    step = op.steps[index]
    for rule in step.shaders:
        where = op.where("steps", index, "shaders", rule.pattern)
        names = [name for name in registry.shaders if fnmatchcase(name, rule.pattern)]
        applied = [first for first in map(step.rule_for, names) if first]
        if not names:
            hint = suggest(rule.pattern, registry.shaders)
            yield Diagnostic(f"shaders: '{rule.pattern}' matches no shader", where, hint)
        elif rule not in applied:
            message = f"shaders: '{rule.pattern}' never applies"
            hint = (
                f"a shader takes the first pattern it matches: put it before '{applied[0].pattern}'"
            )
            yield Diagnostic(message, where, hint)


def _wrong_targets(op: Op, index: int, shaders: list[Shader]) -> Iterator[Diagnostic]:
    """Faults under `bindings`, which would otherwise show only as unbound tensors and buffers."""
    step = op.steps[index]
    first: dict[int | str, str] = {}
    buffers = [b for shader in shaders for b in shader.interface.bindings if b.type in TENSORS]
    known = {alias for b in buffers for alias in aliases(b)}
    for name, target in step.bindings.items():
        where = op.where("steps", index, "bindings", name)
        if target is not None and target not in known:
            message = f"no shader of '{step.op}' has a storage buffer or an image {target!r}"
            yield Diagnostic(message, where, suggest(target, known))
        elif target is not None and first.setdefault(target, name) != name:
            yield Diagnostic(f"'{first[target]}' and '{name}' are both bound to {target!r}", where)


def _warn_of_hidden_parameters(op: Op, registry: ShaderTable, report: Report) -> None:
    shaders = [registry.shaders[name] for name in registry.table[op.steps[0].op].values()]
    for tensor, parts in input_parts(op):
        for name in (part.binds for part in parts if part.binds):
            if any(isinstance(shader.params.get(name), int) for shader in shaders):
                message = f"{op.name}: {name} takes any size here, and hides the shader's parameter"
                hint = f"to hold it to the parameter, write {name} + 0; else rename the size"
                report.warn(message, op.where("inputs", tensor.name), hint)


def _unused_in_rules(op: Op, index: int, matched: list[Shader]) -> Iterator[Diagnostic]:
    """Only what a rule itself gives counts: its shaders need not use all that the step gives."""
    step = op.steps[index]
    for rule in step.shaders:
        if shaders := [shader for shader in matched if step.rule_for(shader.name) is rule]:
            steps = list(op.steps)
            steps[index] = step._replace(constants={}, local_size=())
            alone = replace(op, steps=tuple(steps)).under(index, rule)
            yield from _unused(alone, index, shaders, f"that matches '{rule.pattern}'")


def _unused(op: Op, index: int, shaders: list[Shader], which: str) -> Iterator[Diagnostic]:
    step, interfaces = op.steps[index], [shader.interface for shader in shaders]
    wanted = {name for interface in interfaces for name in fit.constant_names(interface)}
    for name in step.constants:
        if name not in wanted:
            message = f"no shader {which} has a constant '{name}'"
            yield Diagnostic(
                message, op.where("steps", index, "constants", name), suggest(name, wanted)
            )
    if step.local_size and all(set(interface.local_size_ids) == {None} for interface in interfaces):
        message = f"local_size has no effect: {shaders[0].name} fixes its workgroup size"
        hint = "drop it, or declare layout(local_size_x_id = 0, ...) in the shader"
        yield Diagnostic(message, op.where("steps", index, "local_size"), hint)


def without_misleading_tags(op: Op, registry: ShaderTable) -> Op:
    """A fixed dtype is a tag, unless it leads to a shader that is meant for another typing.

    So a shader for half does not take the float calls of an op whose scales are always half.
    """

    def misfits(seen: Op) -> int:
        served = [at for at, step in enumerate(seen.steps) if step.op in registry.table]
        keys = [registry.table[seen.steps[at].op] for at in served]
        pairs = zip(served, keys, strict=True)
        return sum(len(list(_wrong_types(seen, at, registry, own, False))) for at, own in pairs)

    choices = {dtype for each in op.types.values() for dtype in each}
    for dtype in dict.fromkeys(tensor.dtype for tensor in op.tensors if tensor.dtype in choices):
        other = replace(op, untagged=(*op.untagged, dtype))
        if (count := misfits(op)) and misfits(other) < count:
            op = other
    return op


def _wrong_types(
    op: Op, index: int, registry: ShaderTable, keys: Mapping[str, str], pruned: bool
) -> Iterator[Diagnostic]:
    """Each shader must fit the dtypes for which a look-up can give it."""
    step = op.steps[index]
    # What each key asks for besides dtypes, such as a vendor. Some device may add those tags.
    others = dict.fromkeys(tuple(t for t in split_tags([key]) if t not in DTYPES) for key in keys)
    key_index = KeyIndex(registry, step.op)
    own_tags: defaultdict[str, set[str]] = defaultdict(set)
    for key, shader in keys.items():
        own_tags[shader].update(split_tags([key]))
    for typing in op.typings():
        tags = op.tags(typing)
        winners = {key_index.winner([*tags, *extra]) for extra in others}
        if winners == {None} and not pruned:
            hint = f"its keys are {', '.join(keys)}"
            yield Diagnostic(
                f"no shader of '{step.op}' serves {'+'.join(tags)}", op.where("types"), hint
            )
        for name in sorted(filter(None, winners)):
            if problem := fit.type_problem(op, index, registry.shaders[name].interface, typing):
                hint = f"register a shader for '{step.op}' under the key {'+'.join(tags)}"
                message = f"{op.name} does not fit the shader {name}: {problem}"
                if not pruned or own_tags[name].intersection(tags):
                    yield Diagnostic(message, op.where("types"), hint)
