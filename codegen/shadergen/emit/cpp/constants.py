"""C++ structs with the exact layout of push constants and uniform blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from shadergen.emit.text import render
from shadergen.model.identifiers import cpp_names, possible_macros
from shadergen.model.shaders import Shader
from shadergen.registry.interface import Interface
from shadergen.registry.members import Member, padded_size
from shadergen.registry.pack import axes, width
from shadergen.registry.scalars import SCALARS
from shadergen.storage import digest


class Field(NamedTuple):
    declaration: str
    name: str = ""  # none for padding
    offset: int = 0


class Struct(NamedTuple):
    fields: tuple[Field, ...]
    size: int


def layouts(shaders: Sequence[Shader]) -> Any:
    """The structs of one template's shaders, and what each shader calls them."""
    distinct = {shader.interface_json: shader for shader in shaders}
    found = {text: _Layouts(shader.interface) for text, shader in distinct.items()}
    structs = {name: struct for each in found.values() for name, struct in each.structs.items()}
    return structs, {shader.name: found[shader.interface_json].aliases for shader in shaders}


def header(namespace: str, names: Sequence[str], of_each_template: Sequence[Any]) -> bytes:
    structs: dict[str, Struct] = {}
    aliases_of: dict[str, dict[str, str]] = {}
    for stored, aliases in of_each_template:
        aliases_of.update(aliases)
        for name, (fields, size) in stored.items():
            structs[name] = Struct(tuple(Field(*field) for field in fields), size)
    identifiers = cpp_names(names, ["layouts"])
    shaders = {identifiers[name]: aliases_of[name] for name in names if aliases_of[name]}
    blocks = (alias for aliases in shaders.values() for alias in aliases)
    members = (field.name for struct in structs.values() for field in struct.fields if field.name)
    shielded = possible_macros([namespace, *shaders, *blocks, *members])
    return render(
        "constants.h", name=namespace, structs=structs, shaders=shaders, shielded=shielded
    )


class _Layouts:
    """The structs of one interface, named by their layout."""

    def __init__(self, interface: Interface) -> None:
        self.structs: dict[str, Struct] = {}
        blocks = {b.block: b for b in interface.bindings if b.type == "uniform_buffer"}
        names = cpp_names(blocks, taken=["PushConstants", "layouts"])
        found = {"PushConstants": (interface.push_constants, 0)} if interface.push_constants else {}
        found.update({names[block]: (b.members, b.size) for block, b in blocks.items()})
        self.aliases: dict[str, str] = {}
        for alias, (members, size) in found.items():
            self.aliases[alias], structs = _block(members, size)
            self.structs.update(structs)


@lru_cache(maxsize=4096)  # a tree has few distinct ones
def _block(members: tuple[Member, ...], size: int) -> tuple[str, Mapping[str, Struct]]:
    """The name of its struct, and all the structs that it needs."""
    writer = _Structs()
    # WGSL rounds a struct's size up, and a buffer may be no smaller.
    return writer.struct(members, max(padded_size(members), size)), writer.structs


class _Structs:
    def __init__(self) -> None:
        self.structs: dict[str, Struct] = {}

    def struct(self, members: tuple[Member, ...], size: int) -> str:
        names = cpp_names((member.name for member in members), taken=["Padded"])
        fields, end = [], 0
        for member in sorted((m for m in members if m.size), key=lambda member: member.offset):
            fields += _padding(end, member.offset)
            declaration, extent = self._declare(member, names[member.name])
            fields.append(Field(declaration, names[member.name], member.offset))
            end = member.offset + extent
        layout = Struct((*fields, *_padding(end, size)), max(size, end))
        name = f"Layout_{digest(repr(layout))[:12]}"
        self.structs[name] = layout
        return name

    def _declare(self, member: Member, name: str) -> tuple[str, int]:
        """The declaration and its size. An element that is shorter than its stride is Padded."""
        if member.members:
            size = max(inner.offset + inner.size for inner in member.members)
            size += -size % _alignment(member)
            element = self.struct(member.members, size)
        else:
            element = SCALARS[member.scalar].cpp
            size = width(member.scalar)
        indices = axes(member)
        if member.row_major:
            *outer, column, row = indices
            indices = [*outer, row, column]
        lengths = ""
        for length, stride in reversed(indices):
            if stride > size:
                element, lengths = f"Padded<{element}{lengths}, {stride}>", ""
            lengths, size = f"[{length}]{lengths}", length * stride
        return f"{element} {name}{lengths}", size


def _alignment(member: Member) -> int:
    """In C++, under the header's `#pragma pack(4)`."""
    if member.members:
        return max(map(_alignment, member.members))
    return min(width(member.scalar), 4)


def _padding(start: int, end: int) -> list[Field]:
    return [Field(f"std::uint8_t _pad{start}[{end - start}]")] if end > start else []
