"""A shader's interface, from its unoptimized SPIR-V, in the JSON form of `registry.interface`."""

from __future__ import annotations

import json
import math
import struct
from functools import lru_cache

from shadergen.registry.device import api_version
from shadergen.spirv import slang_names
from shadergen.spirv.bindings import bindings_of
from shadergen.spirv.code_needs import code_needs
from shadergen.spirv.codes import BuiltIn, Decoration, Mode, Opcode, Storage
from shadergen.spirv.declared_needs import declared_needs
from shadergen.spirv.layout import Json, TypeLayouts
from shadergen.spirv.limits import limits_of
from shadergen.spirv.memory import memory_of
from shadergen.spirv.module import InvalidSpirv, Module
from shadergen.spirv.overlaps import array_bounds
from shadergen.spirv.requirements import Need, Requirements, requirements, resolve
from shadergen.spirv.stage_variables import stage_variables

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_SPECIALIZABLE = frozenset((Opcode.SPEC_TRUE, Opcode.SPEC_FALSE, Opcode.SPEC_CONSTANT))
_REPLICATED = (Opcode.REPLICATE, Opcode.SPEC_REPLICATE)
_COMPOSITES = frozenset((Opcode.COMPOSITE, Opcode.SPEC_COMPOSITE, *_REPLICATED))


def reflect(spirv: bytes, target_env: str = "") -> str:
    """Without a target, it takes the first Vulkan that accepts the module. Raises InvalidSpirv."""
    target = _minor_of(target_env)
    try:
        return _to_json(_interface(Module(spirv), target))
    except InvalidSpirv:
        raise
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        struct.error,
    ) as e:
        raise InvalidSpirv(f"its declarations do not fit together ({type(e).__name__})") from None


@lru_cache(maxsize=1024)
def with_subgroup_size(interface_json: str, size: int, target_env: str) -> str:
    """Adds what a pipeline needs to require a subgroup size, of which the SPIR-V says nothing."""
    if not size:
        return interface_json
    interface = json.loads(interface_json)
    limits = dict(interface["required_limits"])
    alternatives = interface.pop("alternatives", {})
    least = limits.get("apiVersion", 0) >> 12 & 1023
    added = resolve([("subgroupSizeControl",)], least, max(least, _minor_of(target_env) or 0))
    found = Requirements(
        sorted({*interface["required_features"], *added.features}),
        sorted({*interface["required_extensions"], *added.extensions}),
        alternatives,
        added.minor,
    )
    return _to_json({**interface, **_required(found, limits)})


def _minor_of(target_env: str) -> int | None:
    return int(target_env.removeprefix("vulkan1.")) if target_env else None


def _interface(module: Module, target: int | None) -> Json:
    layouts = TypeLayouts(module)
    by_variable = bindings_of(module, layouts)
    bindings = sorted(by_variable.values(), key=lambda each: (each["set"], each["binding"]))
    push_constants = []
    for variable in module.variables:
        if variable[2] == Storage.PUSH_CONSTANT and (block := module.pointee(variable)):
            push_constants = layouts.members(block)
    local_size, local_size_ids = _local_size(module)
    shared = memory_of(module, Storage.WORKGROUP)
    interface: Json = {
        "bindings": bindings,
        "push_constants": push_constants,
        "spec_constants": _spec_constants(module, layouts),
        "local_size": local_size,
        "local_size_ids": local_size_ids,
        "shared_memory": shared.value,
    }
    if formula := shared.formula():
        interface["shared_memory_formula"] = formula
    if interface["spec_constants"] and (bounds := array_bounds(module)):
        interface["array_bounds"] = bounds
    for key, storage in (("inputs", Storage.INPUT), ("outputs", Storage.OUTPUT)):
        variables = [] if module.stage == "comp" else stage_variables(module, layouts, storage)
        interface[key] = [each.to_json() for each in variables]

    arrays = {variable: each["type"] for variable, each in by_variable.items() if "count" in each}
    needs: set[Need] = declared_needs(module, layouts, bindings, push_constants)
    needs.update((name,) for name in code_needs(module, arrays))
    declared = tuple(module.capabilities), tuple(module.extensions)
    found = requirements(*declared, frozenset(needs), module.minor, target)
    interface.update(_required(found, limits_of(module, interface)))
    if module.entry_points != ["main"]:
        interface["entry_points"] = module.entry_points
    if slang_names.is_from_slang(module):
        slang_names.restore(interface)
    return interface


def _required(found: Requirements, limits: dict[str, int]) -> Json:
    if found.minor:
        limits = {**limits, "apiVersion": api_version(1, found.minor)}
    fields: Json = {
        "required_features": found.features,
        "required_extensions": found.extensions,
        "required_limits": sorted(limits.items()),
    }
    return {**fields, "alternatives": found.alternatives} if found.alternatives else fields


def _spec_constants(module: Module, layouts: TypeLayouts) -> list[Json]:
    by_id: dict[int, Json] = {}
    for constant, (op, operands) in module.constants.items():
        if op in _SPECIALIZABLE and Decoration.SPEC_ID in module.decorations[constant]:
            number = module.decorations[constant][Decoration.SPEC_ID]
            if not by_id.get(number, {}).get("name"):  # a workgroup size may be declared twice
                default = module.literal(constant)
                by_id[number] = {
                    "name": module.name(constant),
                    "id": number,
                    "type": layouts.scalar(operands[0])[0],
                    "default": default if math.isfinite(default) else str(default),  # as JSON can
                }
    return [by_id[number] for number in sorted(by_id)]


def _local_size(module: Module) -> tuple[list[int], list[int | None]]:
    parts = module.modes.get(Mode.LOCAL_SIZE_ID)
    if parts is None:
        for constant, (op, operands) in module.constants.items():
            if (
                op in _COMPOSITES
                and module.decorations[constant].get(Decoration.BUILT_IN) == BuiltIn.WORKGROUP_SIZE
            ):
                parts = operands[2:] * (3 if op in _REPLICATED else 1)
    if parts is None:
        return list(module.modes.get(Mode.LOCAL_SIZE, (1, 1, 1))), [None] * 3
    ids = [module.decorations[part].get(Decoration.SPEC_ID) for part in parts]
    return [module.value(part) for part in parts], ids
