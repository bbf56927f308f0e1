"""A module's buffers, textures and samplers, in the JSON form of `registry.interface`."""

from __future__ import annotations

import re
from typing import Any

from shadergen.wgsl.module import GlobalVariable
from shadergen.wgsl.syntax import fault
from shadergen.wgsl.types import SAMPLERS, SCALARS, TEXTURES, StructMember

Json = dict[str, Any]
_MOST_MEMBERS = 100_000  # structs of structs multiply
_TEXEL = re.compile(r"(r|rg|rgba|bgra)(\d+)(unorm|snorm|uint|sint|float)")
_ENDINGS = {"unorm": "", "snorm": "_snorm", "uint": "ui", "sint": "i", "float": "f"}
_PACKED = {
    "rgb10a2unorm": "rgb10_a2",
    "rgb10a2uint": "rgb10_a2ui",
    "rg11b10ufloat": "r11f_g11f_b10f",
}


def binding_of(variable: GlobalVariable, slot: tuple[int, int]) -> Json:
    declared = variable.type
    found: Json = {"set": slot[0], "binding": slot[1], "name": variable.name.value}
    found["access"] = variable.access
    if variable.space:
        block = declared.name if declared.fields else variable.name.value
        found.update(type=f"{variable.space}_buffer", block=block, size=declared.size)
        found["members"] = members_of(variable)
    elif declared.name.startswith("texture_storage"):
        texel, access = declared.arguments[:2]
        if access not in ("read", "write", "read_write"):
            raise fault(f"'{access}' is not an access mode", variable.name)
        scalar = {"uint": "uint", "sint": "int"}.get(texel[-4:], "float")
        found.update(type="storage_image", access=access, format=_format(texel), scalar=scalar)
    elif declared.name in TEXTURES:
        scalar = SCALARS.get(declared.arguments[0], "") if declared.arguments else "float"
        found.update(type="sampled_image", format="", scalar=scalar)
    else:
        found["type"] = "sampler" if declared.name in SAMPLERS else "unknown"
    if declared.name in TEXTURES:
        found["dim"] = TEXTURES[declared.name][0]
    return found


def _format(texel: str) -> str:
    """The name that the format has in the interface of a GLSL shader."""
    if match := _TEXEL.fullmatch(texel):
        return match[1] + match[2] + _ENDINGS[match[3]]
    return _PACKED.get(texel, texel)


def members_of(variable: GlobalVariable) -> list[Json]:
    """A variable that is not a struct is its own only member."""
    count = 0

    def describe(field: StructMember) -> Json:
        nonlocal count
        element, lengths, strides = field.type, [], []
        while element.element:
            lengths.append(element.length.value if element.length else 0)
            element = element.element
            strides.append(element.stride)
        count += 1 + len(lengths)
        if count > _MOST_MEMBERS:
            raise fault(f"'{variable.name}' has more than {_MOST_MEMBERS:,} members", variable.name)
        found: Json = {"name": field.name, "offset": field.offset, "size": field.size}
        found["type"] = element.name
        if element.fields:
            found["members"] = [describe(each) for each in element.fields]
        else:
            found["scalar"] = SCALARS[element.scalar]
        if element.shape:
            found["shape"] = element.shape
        if len(element.shape) == 2:
            found.update(matrix_stride=element.alignment, row_major=False)
        if lengths:
            found.update(array=lengths, array_strides=strides)
        return found

    whole = StructMember(variable.name.value, variable.type, 0, variable.type.size, None)
    return [describe(each) for each in variable.type.fields or [whole]]
