"""The values of each shader's specialization constants: given, from its ops, or the defaults."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from shadergen.diagnostics import Location, fault, suggest
from shadergen.ops.definition import Op
from shadergen.ops.specialization import known_constants, known_values
from shadergen.registry.internals import interface_of, op_definitions
from shadergen.registry.pack import pack_scalar
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime.candidates import related
from shadergen.stats.model import DEFAULT, Specialization


class GivenConstant(NamedTuple):
    pattern: str  # of shaders
    name: str  # or its id, or local_size_x
    values: Sequence[Any]
    source: str
    where: Location | None = None


def given_in_settings(table: Mapping[str, Any], where: Location | None) -> list[GivenConstant]:
    """Those for some shaders come after those for all, and so win."""
    for_all = {name: values for name, values in table.items() if not isinstance(values, Mapping)}
    groups = [("*", for_all), *((p, each) for p, each in table.items() if p not in for_all)]
    return [GivenConstant(p, n, own[n], "settings", where) for p, own in groups for n in own]


def specializations(
    registry: Registry, shaders: Sequence[ShaderInfo], given: Sequence[GivenConstant]
) -> list[Specialization]:
    """Of two that give a constant, the later wins. Raises BuildError."""
    of_ops = _from_ops(registry)
    found: dict[str, Specialization] = {}
    for shader in shaders:
        ids = _ids(shader)
        own = {
            ids[g.name]: g for g in given if g.name in ids and fnmatchcase(shader.name, g.pattern)
        }
        choices = [[(value, each.source) for value in each.values] for each in own.values()]
        for start, choice in itertools.product(
            of_ops.get(shader.name, [{}]), itertools.product(*choices)
        ):
            made = _specialized(shader, {**start, **dict(zip(own, choice, strict=True))}, own)
            found.setdefault(repr((shader.name, made.constants)), made)
    return list(found.values())


def _names(shader: ShaderInfo) -> dict[int, str]:
    sides = zip(shader.local_size_ids, "xyz", strict=False)
    names = {number: f"local_size_{axis}" for number, axis in sides if number is not None}
    names.update({each.id: each.name for each in shader.spec_constants if each.name})
    return {each.id: names.get(each.id, str(each.id)) for each in shader.spec_constants}


def _ids(shader: ShaderInfo) -> dict[str, int]:
    """By all that a constant may be called."""
    sides = {f"local_size_{axis}": n for n, axis in zip(shader.local_size_ids, "xyz", strict=False)}
    ids = {name: number for name, number in sides.items() if number is not None}
    return ids | {
        each: number for number, name in _names(shader).items() for each in (name, str(number))
    }


def check_names(registry: Registry, given: Sequence[GivenConstant]) -> None:
    shaders = [registry.shader(name) for name in registry.names()]
    for each in given:
        names = {name for s in shaders if fnmatchcase(s.name, each.pattern) for name in _ids(s)}
        if each.name not in names:
            which = "" if each.pattern == "*" else f" that matches '{each.pattern}'"
            message = f"no shader{which} has a specialization constant '{each.name}'"
            raise fault(message, each.where, suggest(each.name, names))


def _specialized(
    shader: ShaderInfo, values: Mapping[int, tuple[Any, str]], given: Mapping[int, GivenConstant]
) -> Specialization:
    made, names = Specialization(shader.name, {}, {}, {}), _names(shader)
    for constant in shader.spec_constants:
        name = names[constant.id]
        value, made.sources[name] = values.get(constant.id, (constant.default, DEFAULT))
        made.constants[name] = value
        if constant.id in values:
            made.by_id[constant.id] = value
        if constant.id in given:
            try:
                pack_scalar(constant.type, value, f"{name} of {shader.name}")
            except (TypeError, ValueError) as error:
                raise fault(str(error), given[constant.id].where) from None
    return made


def _from_ops(registry: Registry) -> dict[str, list[dict[int, tuple[Any, str]]]]:
    """For each shader, what each step that it could serve gives it before any call."""
    found: dict[str, list[dict[int, tuple[Any, str]]]] = {}
    served = registry.table()
    for op in map(Op.from_json, op_definitions(registry).values()):
        if any(step.op not in served for step in op.steps):  # --used has dropped its shaders
            continue
        first = registry.shader(next(iter(served[op.steps[0].op].values())))
        for index, step in enumerate(op.steps):
            for shader in _servers(registry, op, index):
                seen = step.under(step.rule_for(shader.name))
                values = known_values(op, (first if index else shader).params, shader.params)
                known = known_constants(op, seen, interface_of(shader), values)
                own = {number: (value, f"op {op.name}") for number, value in known.items()}
                found.setdefault(shader.name, []).append(own)
    return found


def _servers(registry: Registry, op: Op, index: int) -> Iterator[ShaderInfo]:
    """Those that are registered for another op are that op's."""
    table = registry.table()
    taken = {name for keys in table.values() for name in keys.values()}
    others = taken - set(table[op.steps[index].op].values())
    return (each for each in related(registry, op, index) if each.name not in others)
