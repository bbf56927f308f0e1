"""The descriptors of a module."""

from __future__ import annotations

import math
from collections.abc import Sequence

from shadergen.model.terms import Term, compute
from shadergen.spirv.codes import Decoration, Opcode, Storage
from shadergen.spirv.layout import Json, TypeLayouts, extent
from shadergen.spirv.module import Module

_DESCRIPTORS = (
    Storage.UNIFORM_CONSTANT,
    Storage.UNIFORM,
    Storage.STORAGE_BUFFER,
    Storage.TILE_ATTACHMENT,
)
_DIMS = dict(enumerate(("1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData")))
_FORMATS = dict(enumerate("""
rgba32f rgba16f r32f rgba8 rgba8_snorm rg32f rg16f r11f_g11f_b10f r16f rgba16 rgb10_a2
rg16 rg8 r16 r8 rgba16_snorm rg16_snorm rg8_snorm r16_snorm r8_snorm rgba32i rgba16i rgba8i r32i
rg32i rg16i rg8i r16i r8i rgba32ui rgba16ui rgba8ui r32ui rgb10_a2ui rg32ui rg16ui rg8ui r16ui r8ui
r64ui r64i""".split(), 1))  # fmt: skip
_OPAQUE = {
    Opcode.SAMPLER: "sampler",
    Opcode.ACCELERATION_STRUCTURE: "acceleration_structure",
    Opcode.TENSOR: "tensor",
}
_WRITABLE = {"storage_buffer", "storage_image", "storage_texel_buffer", "tensor"}


def bindings_of(module: Module, layouts: TypeLayouts) -> dict[int, Json]:
    """By variable. A descriptor heap is a built-in variable, and has no binding."""
    return {
        variable[1]: _binding(module, layouts, variable)
        for variable in module.variables
        if variable[2] in _DESCRIPTORS
        and Decoration.BUILT_IN not in module.decorations[variable[1]]
    }


def _binding(module: Module, layouts: TypeLayouts, variable: Sequence[int]) -> Json:
    marks, storage = module.decorations[variable[1]], variable[2]
    declared = module.pointee(variable) or 0
    type_id, lengths, _ = layouts.peel(declared)
    op, operands = module.types[type_id]
    binding: Json = {
        "set": marks.get(Decoration.DESCRIPTOR_SET, 0),
        "binding": marks.get(Decoration.BINDING, 0),
        "name": module.name(variable[1]) or module.name(type_id),
    }
    if lengths:
        binding["count"] = math.prod(lengths)
        if all(lengths) and (formula := _count(module, declared).formula()):
            binding["count_formula"] = formula
    parts = [marks]  # a qualifier holds if the variable has it, or every member
    if storage in (Storage.UNIFORM, Storage.STORAGE_BUFFER):
        old_style = Decoration.BUFFER_BLOCK in module.decorations[type_id]
        is_uniform = storage == Storage.UNIFORM and not old_style
        members = layouts.members(type_id) if op == Opcode.STRUCT else []
        binding["type"] = "uniform_buffer" if is_uniform else "storage_buffer"
        binding.update(block=module.name(type_id), size=extent(members), members=members)
        if members and not is_uniform:
            parts = [module.decorations[type_id, index] for index in range(len(members))]
    elif op in (Opcode.IMAGE, Opcode.SAMPLED_IMAGE):
        image = operands if op == Opcode.IMAGE else module.types[operands[0]][1]
        texel, dim_code, _, arrayed, multisampled, sampled, format_code = image[:7]
        dim = _DIMS.get(dim_code, "")
        binding["type"] = _image_kind(dim, sampled == 2, op == Opcode.SAMPLED_IMAGE)
        binding["dim"] = dim + "MS" * bool(multisampled) + "Array" * bool(arrayed)
        binding.update(format=_FORMATS.get(format_code, ""), scalar=layouts.scalar(texel)[0])
    else:
        binding["type"] = _OPAQUE.get(op, "unknown")

    if binding["type"] not in _WRITABLE or _qualified(Decoration.NON_WRITABLE, marks, parts):
        binding["access"] = "read"
    elif _qualified(Decoration.NON_READABLE, marks, parts):
        binding["access"] = "write"
    else:
        binding["access"] = "read_write"
    return binding


def _qualified(qualifier: int, marks: dict[int, int], parts: list[dict[int, int]]) -> bool:
    if qualifier in marks:
        return True
    return qualifier in parts[0] and all(qualifier in part for part in parts)


def _count(module: Module, type_id: int) -> Term:
    op, operands = module.types[type_id]
    if op != Opcode.ARRAY:
        return Term(1)
    length = compute("max", module.term(operands[1]), Term(1))
    return compute("mul", length, _count(module, operands[0]))


def _image_kind(dim: str, storage: bool, combined: bool) -> str:
    if dim == "SubpassData":
        return "input_attachment"
    if dim == "Buffer":
        return "storage_texel_buffer" if storage else "uniform_texel_buffer"
    return "storage_image" if storage else "combined_image_sampler" if combined else "sampled_image"
