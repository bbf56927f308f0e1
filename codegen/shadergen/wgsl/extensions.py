"""The language extensions that a module uses. WGSL lets it use them without `requires`."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from lark import Tree

from shadergen.wgsl.evaluation import word
from shadergen.wgsl.module import TranslationUnit
from shadergen.wgsl.requirements import CORE_FORMATS
from shadergen.wgsl.scopes import SCOPES
from shadergen.wgsl.syntax import Node, items
from shadergen.wgsl.types import SAMPLERS, TEXTURES, Type, round_up

_STORAGE_TEXTURES = "readonly_and_readwrite_storage_textures"
_POINTER_PARAMETERS = "unrestricted_pointer_parameters"
_PACKED = "dot4U8Packed dot4I8Packed pack4xI8 pack4xU8 pack4xI8Clamp pack4xU8Clamp"
_VIEWS = ("bufferView", "bufferArrayView")
_BY_PREDECLARED = {
    "textureBarrier": _STORAGE_TEXTURES,
    **dict.fromkeys(
        (*_PACKED.split(), "unpack4xI8", "unpack4xU8"), "packed_4x8_integer_dot_product"
    ),
    **dict.fromkeys(("buffer", "bufferLength", *_VIEWS), "buffer_view"),
}
_BY_BUILTIN_VALUE = {
    **dict.fromkeys(("global_invocation_index", "workgroup_index"), "linear_indexing"),
    **dict.fromkeys(("subgroup_id", "num_subgroups"), "subgroup_id"),
}
_SWIZZLE = re.compile("[xyzw]{2,4}|[rgba]{2,4}")


class _Kind(Enum):
    """As much of an expression's type as the extensions depend on."""

    OTHER = auto()
    FUNCTION = auto()
    HANDLE = auto()  # a texture or a sampler
    POINTER = auto()
    INNER_POINTER = auto()  # to a part of a variable


def extensions_of(module: TranslationUnit) -> list[str]:
    found = module.required | _ExtensionFinder(module).found
    for variable in module.variables.values():
        if variable.space == "immediate":
            found.add("immediate_address_space")
        elif variable.space == "uniform" and not all(map(_is_padded, _types_in(variable.type))):
            found.add("uniform_buffer_standard_layout")
    return sorted(found)


def _types_in(outer: Type) -> set[Type]:
    found, pending = set(), [outer]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += [each.element] if each.element else [field.type for field in each.fields]
    return found


def _is_padded(part: Type) -> bool:
    """Whether its arrays and structs take whole 16 bytes, as a plain uniform buffer needs."""
    if part.element:
        return part.name != "array" or part.element.stride % 16 == 0
    free = 0
    for field in part.fields:
        if field.offset < free or (field.offset % 16 and (field.type.fields or field.type.element)):
            return False
        if field.type.fields:
            free = field.offset + round_up(field.type.size, 16)
    return True


class _ExtensionFinder:
    def __init__(self, module: TranslationUnit) -> None:
        self.found: set[str] = set()
        self._declared = module.declared
        self._names = ChainMap(dict.fromkeys(module.declared, _Kind.OTHER))
        self._members: set[str] = set()
        for name, node in module.declared.items():
            if node.data == "function":
                self._names[name] = _Kind.FUNCTION
            elif node.data == "struct":
                self._members.update(field.children[1].value for field in items(node.children[1]))
            elif name in module.variables and not module.variables[name].space:
                self._names[name] = _Kind.HANDLE
        self._visit(module.nodes)

    def _visit(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if not isinstance(node, Tree):
                continue
            self.found.update(self._needs(node))
            outer = self._names
            if node.data == "function":
                self._visit(node.children[:-1])
                fields = (field.children for field in items(node.children[2]))
                self._names = outer.new_child({n.value: self._parameter(t) for _, n, t in fields})
                self._visit(node.children[-1:])
            else:
                self._names = outer.new_child() if node.data in SCOPES else outer
                self._visit(node.children)
            self._names = outer
            if node.data in ("var", "let", "const") and len(outer.maps) > 1:
                kind = self._kind(node.children[-1]) if node.data == "let" else _Kind.OTHER
                outer[str(node.children[-3])] = kind

    def _needs(self, node: Node) -> Iterator[str]:
        """By the node itself, without those below it."""
        first: Node = node.children[0] if node.children else None
        match node.data:
            case "name" | "type" | "call" if first not in self._names:
                yield from _predeclared_needs(node)
            case "call" if self._names[first] == _Kind.FUNCTION:
                if _Kind.INNER_POINTER in map(self._kind, items(node.children[2])):
                    yield _POINTER_PARAMETERS
            case "attribute" if first == "builtin":
                value, *mode = [each.children[0] for each in items(node.children[1])] or [""]
                if mode and value == "frag_depth":
                    yield "fragment_depth"
                elif value in _BY_BUILTIN_VALUE:
                    yield _BY_BUILTIN_VALUE[value]
            case "member" | "index" if self._kind(first) in (_Kind.POINTER, _Kind.INNER_POINTER):
                yield "pointer_composite_access"
            case "let" if self._kind(node.children[-1]) == _Kind.HANDLE:
                yield "texture_and_sampler_let"
            case "assignment" if len(node.children) > 1 and self._is_swizzle(first):
                yield "swizzle_assignment"

    def _parameter(self, annotation: Node) -> _Kind:
        while (alias := self._declared.get(annotation.children[0])) and alias.data == "alias":
            annotation = alias.children[1]
        name, arguments = annotation.children[0], items(annotation.children[1])
        if name == "ptr" and arguments:
            if word(arguments[0]) not in ("function", "private"):
                self.found.add(_POINTER_PARAMETERS)
            return _Kind.POINTER
        is_handle = not alias and (name in TEXTURES or name in SAMPLERS)
        return _Kind.HANDLE if is_handle else _Kind.OTHER

    def _kind(self, node: Node) -> _Kind:
        first = node.children[0]
        match node.data:
            case "name":
                return self._names.get(first, _Kind.OTHER)
            case "group":
                return self._kind(first)
            case "unary" if first == "&":
                return _Kind.INNER_POINTER if self._is_part(node.children[1]) else _Kind.POINTER
            case "call" if first in _VIEWS and first not in self._names:
                return _Kind.INNER_POINTER
        return _Kind.OTHER

    def _is_part(self, reference: Node) -> bool:
        if reference.data == "group":
            return self._is_part(reference.children[0])
        if reference.data == "unary":
            return self._kind(reference.children[1]) == _Kind.INNER_POINTER
        return reference.data in ("member", "index")

    def _is_swizzle(self, target: Node) -> bool:
        """Types are not inferred, so a name that some struct has counts as that struct's."""
        while target.data != "name":
            name = target.children[-1]
            if target.data == "member" and _SWIZZLE.fullmatch(name) and name not in self._members:
                return True
            target = target.children[1 if target.data == "unary" else 0]
        return False


def _template(node: Node) -> list[Node]:
    """The target of an assignment has no place for one."""
    return items(node.children[1]) if node.children[1:] else []


def _predeclared_needs(node: Node) -> Iterator[str]:
    name = node.children[0]
    if name in _BY_PREDECLARED:
        yield _BY_PREDECLARED[name]
    elif name in TEXTURES and len(arguments := _template(node)) == 2:
        texel, access = map(word, arguments)
        if access != "write":
            yield _STORAGE_TEXTURES
        if texel not in CORE_FORMATS and texel != "bgra8unorm":
            yield "texture_formats_tier1"
