"""C++ structs with the exact layout of push constants and uniform blocks."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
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


class CppField(NamedTuple):
    declaration: str
    name: str = ""  # none for padding
    offset: int = 0


class CppStruct(NamedTuple):
    fields: tuple[CppField, ...]
    size: int


def layouts(shaders: Sequence[Shader]) -> Any:
    """The structs of one template's shaders, and what each shader calls them."""
    distinct = {shader.interface_json: shader for shader in shaders}
    structs: dict[str, CppStruct] = {}
    aliases = {text: _aliases(shader.interface, structs) for text, shader in distinct.items()}
    return structs, {shader.name: aliases[shader.interface_json] for shader in shaders}


def header(namespace: str, names: Sequence[str], of_each_template: Sequence[Any]) -> bytes:
    structs: dict[str, CppStruct] = {}
    aliases_of: dict[str, dict[str, str]] = {}
    for stored, aliases in of_each_template:
        aliases_of.update(aliases)
        for name, (fields, size) in stored.items():
            structs[name] = CppStruct(tuple(CppField(*field) for field in fields), size)
    identifiers = cpp_names(names, ["layouts"])
    shaders = {identifiers[name]: aliases_of[name] for name in names if aliases_of[name]}
    blocks = (alias for aliases in shaders.values() for alias in aliases)
    members = (field.name for struct in structs.values() for field in struct.fields if field.name)
    shielded = possible_macros([namespace, *shaders, *blocks, *members])
    return render(
        "constants.h", name=namespace, structs=structs, shaders=shaders, shielded=shielded
    )


def _aliases(interface: Interface, structs: dict[str, CppStruct]) -> dict[str, str]:
    """The struct of each block. Those that it needs are added to `structs`."""
    blocks = {b.block: b for b in interface.bindings if b.type == "uniform_buffer"}
    names = cpp_names(blocks, taken=["PushConstants", "layouts"])
    found = {"PushConstants": (interface.push_constants, 0)} if interface.push_constants else {}
    found.update({names[block]: (b.members, b.size) for block, b in blocks.items()})
    aliases = {}
    for alias, (members, size) in found.items():
        # WGSL rounds a struct's size up, and a buffer may be no smaller.
        aliases[alias], needed = _struct(members, max(padded_size(members), size))
        structs.update(needed)
    # The author's structs. One that has several layouts is named after the first. Only a block
    # above pads its elements, so in a storage buffer an element is as long as its stride.
    padded = itertools.chain(interface.push_constants, *(b.members for b in blocks.values()))
    stored = itertools.chain(*(b.members for b in interface.bindings))
    inner: dict[str, tuple[Member, int]] = {}
    for member in _struct_members(padded):
        inner.setdefault(member.type, (member, _size_of(member)))
    for member in _struct_members(stored):
        inner.setdefault(member.type, (member, (_size_of(member), *member.array_strides)[-1]))
    inner.pop("", None)
    for own, alias in sorted(cpp_names(inner, [*aliases, "PushConstants", "layouts"]).items()):
        member, size = inner[own]
        aliases[alias], needed = _struct(member.members, size)
        structs.update(needed)
    return aliases


def _struct_members(members: Iterable[Member]) -> Iterator[Member]:
    for member in members:
        if member.members:
            yield member
            yield from _struct_members(member.members)


def _size_of(member: Member) -> int:
    """Of a struct, in C++."""
    size = max(inner.offset + inner.size for inner in member.members)
    return size + -size % _alignment(member)


@lru_cache(maxsize=4096)  # a tree has few distinct ones
def _struct(members: tuple[Member, ...], size: int) -> tuple[str, Mapping[str, CppStruct]]:
    """Its name, which its layout decides, and all the structs that it needs."""
    names = cpp_names((member.name for member in members), taken=["Padded"])
    structs: dict[str, CppStruct] = {}
    fields, end = [], 0
    for member in sorted((m for m in members if m.size), key=lambda member: member.offset):
        fields += _padding(end, member.offset)
        declaration, extent = _declare(member, names[member.name], structs)
        fields.append(CppField(declaration, names[member.name], member.offset))
        end = member.offset + extent
    layout = CppStruct((*fields, *_padding(end, size)), max(size, end))
    # A program may have named a struct, so the text behind its digest stays as it was released.
    text = repr(layout).replace("CppStruct(", "Struct(").replace("CppField(", "Field(")
    name = f"Layout_{digest(text)[:12]}"
    return name, {**structs, name: layout}


def _declare(member: Member, name: str, structs: dict[str, CppStruct]) -> tuple[str, int]:
    """The declaration and its size. An element that is shorter than its stride is Padded."""
    if member.members:
        size = _size_of(member)
        element, needed = _struct(member.members, size)
        structs.update(needed)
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


def _padding(start: int, end: int) -> list[CppField]:
    return [CppField(f"std::uint8_t _pad{start}[{end - start}]")] if end > start else []
