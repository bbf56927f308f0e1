"""A shader's interface, from its WGSL, in the JSON form of `registry.interface`."""

from __future__ import annotations

import json

from shadergen.diagnostics import Location, fault
from shadergen.wgsl.bindings import Json, binding_of, members_of
from shadergen.wgsl.extensions import extensions_of
from shadergen.wgsl.module import EntryPoint, TranslationUnit
from shadergen.wgsl.requirements import features_of, limits_of, workgroup_memory
from shadergen.wgsl.tokens import Fault
from shadergen.wgsl.types import SCALARS, StructMember

_NO_ENTRY_POINT = EntryPoint("", "comp", [1, 1, 1], [None] * 3, [], [], [])


def reflect(source: str) -> str:
    """Raises BuildError, with a line and a column of the source.

    Bindings and overrides are all that are declared, and limits suffice for every entry point.
    The rest describes `main`, or else the first entry point.
    """
    try:
        return json.dumps(_interface(TranslationUnit(source)), separators=(",", ":"))
    except Fault as error:
        line = source.count("\n", 0, error.offset) + 1
        column = error.offset - source.rfind("\n", 0, error.offset)
        raise fault(error.message, Location("", line, column)) from None
    except RecursionError:
        raise fault("the shader is nested too deeply", Location("", 1, 1)) from None


def _interface(module: TranslationUnit) -> Json:
    entry = min(module.entry_points, key=lambda each: each.name != "main", default=_NO_ENTRY_POINT)
    bindings = [binding_of(each, each.slot) for each in module.variables.values() if each.slot]
    immediates = [each for each in entry.variables if each.space == "immediate"]
    overrides = [
        {"name": name, "id": number, "type": SCALARS[default.kind], "default": default.value}
        for name, (number, default) in sorted(module.overrides.items(), key=lambda pair: pair[1].id)
    ]
    shared = workgroup_memory(entry)
    interface: Json = {
        "stage": entry.stage,
        "entry_points": [each.name for each in module.entry_points],
        "bindings": sorted(bindings, key=lambda each: (each["set"], each["binding"])),
        "push_constants": members_of(immediates[0]) if immediates else [],
        "spec_constants": overrides,
        "local_size": entry.local_size,
        "local_size_ids": entry.local_size_ids,
        "shared_memory": shared.value,
        "inputs": _stage_variables(entry.inputs),
        "outputs": _stage_variables(entry.outputs),
        "required_features": features_of(module),
        "required_extensions": extensions_of(module),
        "required_limits": sorted(limits_of(module).items()),
    }
    stages = [[e for e in module.entry_points if e.stage == each] for each in ("vert", "frag")]
    if all(len(each) == 1 for each in stages):  # for a check; no registry has it
        (writer,), (reader,) = stages
        interface["passed"] = [_stage_variables(each) for each in (writer.outputs, reader.inputs)]
    if formula := shared.formula():
        interface["shared_memory_formula"] = formula
    return interface


def _stage_variables(fields: list[StructMember]) -> list[Json]:
    ordered = sorted(fields, key=lambda each: each.location or 0)
    return [{"location": f.location, "name": f.name, "type": f.type.name} for f in ordered]
