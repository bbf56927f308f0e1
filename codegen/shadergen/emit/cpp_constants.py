"""C++ structs with the exact layout of push constants and uniform blocks."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from shadergen.emit.text import render
from shadergen.model.identifiers import cpp_names, possible_macros
from shadergen.model.registry import Registry
from shadergen.portable.interface import Interface, Member, padded_size
from shadergen.portable.pack import axes, width
from shadergen.storage import Content, digest

_SCALARS = {
    "float": "float",
    "float64_t": "double",
    "float16_t": "std::uint16_t",  # the bits: C++17 has no half
    "int": "std::int32_t",
    "uint": "std::uint32_t",
    "bool": "std::uint32_t",
}


class Field(NamedTuple):
    declaration: str
    name: str = ""  # none for padding
    offset: int = 0


class Struct(NamedTuple):
    fields: tuple[Field, ...]
    size: int


def constants_header(registry: Registry) -> Content:
    return _header(registry.name, tuple((n, s.interface) for n, s in registry.shaders.items()))


@lru_cache(maxsize=1)  # under --watch, most edits change no interface
def _header(namespace: str, interfaces: tuple[tuple[str, Interface], ...]) -> Content:
    structs: dict[str, Struct] = {}
    shaders = {}
    identifiers = cpp_names(dict(interfaces), ["layouts"])
    for name, interface in interfaces:
        layouts = _layouts(interface)
        structs.update(layouts.structs)
        if layouts.aliases:
            shaders[identifiers[name]] = layouts.aliases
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
        blocks = {b.block: b.members for b in interface.bindings if b.type == "uniform_buffer"}
        names = cpp_names(blocks, taken=["PushConstants", "layouts"])
        found = {"PushConstants": interface.push_constants} if interface.push_constants else {}
        found.update({names[block]: members for block, members in blocks.items()})
        self.aliases = {alias: self._struct(m, padded_size(m)) for alias, m in found.items()}

    def _struct(self, members: tuple[Member, ...], size: int) -> str:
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
            element = self._struct(member.members, size)
        else:
            element = _SCALARS.get(member.scalar, f"std::{member.scalar}")
            size = width(member.scalar)
        indices = axes(member)
        if member.row_major:
            indices[-2:] = indices[:-3:-1]
        lengths = ""
        for length, stride in reversed(indices):
            if stride > size:
                element, lengths = f"Padded<{element}{lengths}, {stride}>", ""
            lengths, size = f"[{length}]{lengths}", length * stride
        return f"{element} {name}{lengths}", size


_layouts = lru_cache(maxsize=4096)(_Layouts)


def _alignment(member: Member) -> int:
    """In C++, under the header's `#pragma pack(4)`."""
    if member.members:
        return max(map(_alignment, member.members))
    return min(width(member.scalar), 4)


def _padding(start: int, end: int) -> list[Field]:
    return [Field(f"std::uint8_t _pad{start}[{end - start}]")] if end > start else []
