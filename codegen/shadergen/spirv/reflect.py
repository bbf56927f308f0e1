"""A shader's interface, from its unoptimized SPIR-V, in the JSON form of `registry.interface`."""

from __future__ import annotations

import json
import math
import struct
from collections import Counter
from collections.abc import Iterator

from shadergen.model.features import (
    ATOMIC_CAPABILITIES,
    FREE_CAPABILITIES,
    feature_for,
    workgroup_limits,
)
from shadergen.registry.device import api_version
from shadergen.spirv.layout import Json, Layouts, extent
from shadergen.spirv.module import Decoration, InvalidSpirv, Module, Op, Storage, instructions

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_DESCRIPTORS = (Storage.UNIFORM_CONSTANT, Storage.UNIFORM, Storage.STORAGE_BUFFER)
_LOCAL_SIZE, _LOCAL_SIZE_ID, _WORKGROUP_SIZE = 17, 38, 25
_DIMS = ("1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData")
_FORMATS = """-
rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2
rg16 rg8 r16 r8 rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i
rg32i rg16i rg8i r16i r8i rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui
r64ui r64i""".split()
_DESCRIPTOR_LIMITS = {
    "storage_buffer": "StorageBuffers",
    "uniform_buffer": "UniformBuffers",
    "storage_image": "StorageImages",
    "storage_texel_buffer": "StorageImages",
    "sampled_image": "SampledImages",
    "combined_image_sampler": "SampledImages",
    "uniform_texel_buffer": "SampledImages",
}
_VULKAN_MINOR = (0, 1, 1, 1, 2, 2, 3)  # the first Vulkan 1.x that takes each SPIR-V 1.x
_INTEGER_ATOMICS, _ATOMIC_STORE = range(227, 243), 228
_FLOAT_ATOMICS = {6035: "Add", 5614: "MinMax", 5615: "MinMax"}


def reflect(spirv: bytes) -> str:
    """Raises InvalidSpirv."""
    try:
        return _to_json(_interface(Module(spirv)))
    except InvalidSpirv:
        raise
    except (LookupError, ValueError, TypeError, ArithmeticError, RecursionError, struct.error) as e:
        raise InvalidSpirv(f"its declarations do not fit together ({type(e).__name__})") from None


def _interface(module: Module) -> Json:
    layouts = Layouts(module)
    bindings, push_constants = [], []
    for pointer, variable, storage, *_ in module.variables:
        pointee = module.types[pointer][1][1]
        if storage in _DESCRIPTORS:
            bindings.append(_binding(module, layouts, variable, storage, pointee))
        elif storage == Storage.PUSH_CONSTANT:
            push_constants = layouts.members(pointee)
    bindings.sort(key=lambda binding: (binding["set"], binding["binding"]))
    local_size, local_size_ids = _local_size(module)
    interface: Json = {
        "bindings": bindings,
        "push_constants": push_constants,
        "spec_constants": sorted(_spec_constants(module, layouts), key=lambda c: c["id"]),
        "local_size": local_size,
        "local_size_ids": local_size_ids,
        "shared_memory": layouts.shared_memory(),
        "required_features": sorted(_features(module)),
    }
    return {**interface, "required_limits": _limits(module, interface)}


def _binding(module: Module, layouts: Layouts, variable: int, storage: int, type_id: int) -> Json:
    decorations = module.decorations[variable]
    type_id, lengths, _ = layouts.peel(type_id)
    op, operands = module.types[type_id]
    binding: Json = {
        "set": decorations.get(Decoration.DESCRIPTOR_SET, 0),
        "binding": decorations.get(Decoration.BINDING, 0),
        "name": module.name(variable) or module.name(type_id),
    }
    if lengths:
        binding["count"] = math.prod(lengths)
    qualifiers = set(decorations)
    if op == Op.STRUCT:
        writable = (
            storage != Storage.UNIFORM or Decoration.BUFFER_BLOCK in module.decorations[type_id]
        )
        members = layouts.members(type_id)
        binding["type"] = "storage_buffer" if writable else "uniform_buffer"
        binding.update(block=module.name(type_id), size=extent(members), members=members)
        qualifiers |= set.intersection(
            *(set(module.decorations[type_id, i]) for i in range(len(members)))
        )
    elif op in (Op.IMAGE, Op.SAMPLED_IMAGE):
        image = operands if op == Op.IMAGE else module.types[operands[0]][1]
        texel, dim, _, arrayed, multisampled, sampled, format_code = image[:7]
        binding["type"] = _image_kind(_DIMS[dim], sampled == 2, op == Op.SAMPLED_IMAGE)
        binding["dim"] = _DIMS[dim] + "MS" * bool(multisampled) + "Array" * bool(arrayed)
        binding.update(format=_FORMATS[format_code].strip("-"), scalar=layouts.scalar(texel)[0])
    else:
        binding["type"] = {
            Op.SAMPLER: "sampler",
            Op.ACCELERATION_STRUCTURE: "acceleration_structure",
        }[op]
    if not binding["type"].startswith("storage") or Decoration.NON_WRITABLE in qualifiers:
        binding["access"] = "read"
    else:
        binding["access"] = "write" if Decoration.NON_READABLE in qualifiers else "read_write"
    return binding


def _image_kind(dim: str, storage: bool, combined: bool) -> str:
    if dim == "SubpassData":
        return "input_attachment"
    if dim == "Buffer":
        return "storage_texel_buffer" if storage else "uniform_texel_buffer"
    return "storage_image" if storage else "combined_image_sampler" if combined else "sampled_image"


def _spec_constants(module: Module, layouts: Layouts) -> list[Json]:
    by_id: dict[int, Json] = {}
    for constant, (op, operands) in module.constants.items():
        if op >= Op.SPEC_TRUE and Decoration.SPEC_ID in module.decorations[constant]:
            number = module.decorations[constant][Decoration.SPEC_ID]
            if not by_id.get(number, {}).get("name"):  # a workgroup size may be declared twice
                default = module.value(constant)
                by_id[number] = {
                    "name": module.name(constant),
                    "id": number,
                    "type": layouts.scalar(operands[0])[0],
                    "default": default if math.isfinite(default) else str(default),  # as JSON can
                }
    return list(by_id.values())


def _local_size(module: Module) -> tuple[list[int], list[int | None]]:
    parts = module.modes.get(_LOCAL_SIZE_ID)
    if parts is None:
        for constant, (op, operands) in module.constants.items():
            composite = op in (Op.COMPOSITE, Op.SPEC_COMPOSITE)
            if (
                composite
                and module.decorations[constant].get(Decoration.BUILT_IN) == _WORKGROUP_SIZE
            ):
                parts = operands[2:]
    if parts is None:
        return list(module.modes.get(_LOCAL_SIZE, (1, 1, 1))), [None] * 3
    ids = [module.decorations[part].get(Decoration.SPEC_ID) for part in parts]
    return [int(module.value(part)) for part in parts], ids


def _features(module: Module) -> set[str]:
    capabilities = set(module.capabilities) - FREE_CAPABILITIES
    atomics = [ATOMIC_CAPABILITIES[each] for each in capabilities & ATOMIC_CAPABILITIES.keys()]
    features = {feature_for(each) for each in capabilities - ATOMIC_CAPABILITIES.keys()}
    if atomics:
        used = set(_atomic_uses(module))
        for name in atomics:
            memories = {memory for memory, what in used if what == name} or {"Buffer"}
            features.update(f"shader{memory}{name}" for memory in memories)
    return features


def _atomic_uses(module: Module) -> Iterator[tuple[str, str]]:
    """For each atomic instruction, the kind of memory and the end of its feature's name."""
    pointers: dict[int, int] = {}
    for op, operands in instructions(module.words):
        if op in (Op.VARIABLE, Op.TEXEL_POINTER, Op.ACCESS_CHAIN, Op.IN_BOUNDS_ACCESS_CHAIN):
            pointers[operands[1]] = operands[0]
        elif op in _FLOAT_ATOMICS or op in _INTEGER_ATOMICS:
            pointer = pointers.get(operands[0 if op == _ATOMIC_STORE else 2])
            if pointer is not None:
                storage, pointee = module.types[pointer][1]
                bits = module.types[pointee][1][0]
                name = (
                    f"Float{bits}Atomic{_FLOAT_ATOMICS[op]}"
                    if op in _FLOAT_ATOMICS
                    else f"Int{bits}Atomics"
                )
                yield (
                    {Storage.WORKGROUP: "Shared", Storage.IMAGE: "Image"}.get(storage, "Buffer"),
                    name,
                )


def _limits(module: Module, interface: Json) -> list[tuple[str, int]]:
    needs: Counter[str] = Counter()
    for binding in {(b["set"], b["binding"]): b for b in interface["bindings"]}.values():
        needs["maxBoundDescriptorSets"] = binding["set"] + 1
        if kind := _DESCRIPTOR_LIMITS.get(binding["type"]):
            needs[f"maxPerStageDescriptor{kind}"] += binding.get("count", 1)
    needs.update(dict(workgroup_limits(interface["local_size"])))
    needs["maxComputeSharedMemorySize"] = interface["shared_memory"]
    needs["maxPushConstantsSize"] = extent(interface["push_constants"])
    minor = _VULKAN_MINOR[min(module.words[1] >> 8 & 0xFF, 6)]
    needs["apiVersion"] = api_version(1, minor) if minor else 0
    return sorted((+needs).items())
