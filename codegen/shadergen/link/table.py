"""The table op → key → shader."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from shadergen.diagnostics import Diagnostic, Location, Report, some
from shadergen.model.shaders import Shader, ShaderTable
from shadergen.model.variants import Registration
from shadergen.ops.definition import Op
from shadergen.registry.dispatch import CATCHALL, OVERRIDE, make_key, split_tags

MOST_TAGS = 16  # the C++ look-up ranks a key's tags in an array of this size
_TAG = r"[A-Za-z0-9_.:-]{1,200}"
_KEY = re.compile(rf"{_TAG}(\+{_TAG})*")

_Claim = tuple[Shader, Location]


def with_registers(
    shaders: Sequence[Shader], ops: Mapping[str, Op], may_lack: bool, report: Report
) -> list[Shader]:
    """With the registrations that ops give them."""
    by_name = {shader.name: shader for shader in shaders}
    for name, registration in (each for op in ops.values() for each in op.registers):
        if shader := by_name.get(name):
            by_name[name] = shader._replace(registrations=(*shader.registrations, registration))
        elif not may_lack:
            message = f"registers: no shader is named '{name}'"
            report.error(message, registration.where, report.suggest(name, by_name))
    return list(by_name.values())


def build_table(shaders: Sequence[Shader], report: Report) -> dict[str, dict[str, str]]:
    claims: defaultdict[tuple[str, str], dict[str, _Claim]] = defaultdict(dict)
    for shader in shaders:
        for registration in shader.registrations:
            if problem := _problem(registration):
                report.error(problem, registration.where)
            else:
                key = make_key([registration.key.replace(" ", "")])
                claims[registration.op, key].setdefault(shader.name, (shader, registration.where))

    table: dict[str, dict[str, str]] = {}
    clashes: dict[tuple[Location, ...], Diagnostic] = {}
    for (op, key), claimants in sorted(claims.items()):
        table.setdefault(op, {})[key] = next(iter(claimants))
        if len(claimants) > 1:
            places = tuple(where for _, where in claimants.values())
            clashes.setdefault(places, _clash(op, key, claimants))
    report.add(*clashes.values())
    return table


def _problem(registration: Registration) -> str:
    op, key = registration.op, re.sub(r" *\+ *", "+", registration.key)
    if not (op.strip() == op and op.isprintable() and 0 < len(op) <= 200):
        return f"REGISTER_FOR: {op!r:.80} cannot be the name of an op"
    if not _KEY.fullmatch(key):
        return f"REGISTER_FOR: the key {key!r:.80} must be tags joined by +, each of A-Za-z0-9_.:-"
    tags = split_tags([key])
    if len(tags) > MOST_TAGS:
        return f"REGISTER_FOR: a key can have at most {MOST_TAGS} tags"
    if OVERRIDE in tags and len(tags) > 1:
        return f"REGISTER_FOR: '{OVERRIDE}' cannot be joined with other tags"
    return ""


def _clash(op: str, key: str, claimants: dict[str, _Claim]) -> Diagnostic:
    (first, first_place), (second, second_place) = list(claimants.values())[:2]
    differing = [name for name, value in first.params.items() if second.params.get(name) != value]
    dtypes = [name for name in differing if "TYPE" in name.upper() or name == "T"]
    names = some(claimants)
    hint = "give one of them another key"
    if dtypes:
        tag = f"${{{dtypes[0]}}}" if key == CATCHALL else f"{key}+${{{dtypes[0]}}}"
        hint = f'they differ in {dtypes[0]}, so make it a tag: REGISTER_FOR: [{op}, ["{tag}"]]'
    elif first_place == second_place:
        hint = (
            "they share one REGISTER_FOR: give each its own key, or set it to null in all but one"
        )
    return Diagnostic(
        f"{len(claimants)} shaders are registered for '{op}' under '{key}': {names}",
        second_place,
        hint,
        tuple(f"{shader.name} is defined at {shader.where}" for shader in (first, second)),
    )


def _signature(shader: Shader, other: Shader) -> dict[str, str]:
    """What host code must know to call a shader, as far as it must also suit another."""
    facts = {}
    for binding in shader.interface.bindings:
        of_set = f" of set {binding.set}" if binding.set else ""
        kind = binding.type if binding.count == 1 else f"{binding.type}[{binding.count}]"
        if binding.type == "uniform_buffer":
            kind += f" of {', '.join(member.type for member in binding.members)}"
        facts[f"binding {binding.binding}{of_set}"] = kind
    for member in shader.interface.push_constants:
        lengths = "".join(f"[{length}]" for length in member.array)
        facts[f"the push constant at offset {member.offset}"] = (
            f"{member.type} {member.name}{lengths}"
        )
    # A host may set a specialization constant that a shader lacks, but not one that differs.
    shared = {constant.id for constant in other.interface.spec_constants if constant.name}
    for constant in shader.interface.spec_constants:
        if constant.name and constant.id in shared:
            facts[f"specialization constant {constant.id}"] = f"{constant.type} {constant.name}"
    return facts


def warn_of_disagreements(registry: ShaderTable, report: Report) -> None:
    for op, keys in registry.table.items():
        firsts: dict[frozenset[str], Shader] = {}  # a feature may change the interface
        for other in (registry.shaders[name] for name in dict.fromkeys(keys.values())):
            first = firsts.setdefault(frozenset(filter(other.features.get, other.features)), other)
            if first is other:
                continue
            expected, found = _signature(first, other), _signature(other, first)
            if found != expected:
                part = next(p for p in {**expected, **found} if expected.get(p) != found.get(p))
                where = next(r.where for r in other.registrations if r.op == op)
                report.warn(
                    f"the shaders of '{op}' disagree in their interface: {part} is "
                    f"{expected.get(part, 'absent')} in {first.name} "
                    f"and {found.get(part, 'absent')} in {other.name}",
                    where,
                    "host code that calls this op must suit whichever of them the look-up gives",
                )
                break
