"""A module's declarations, read in the order in which they depend on one another."""

from __future__ import annotations

import graphlib
from typing import NamedTuple

from shadergen.model.terms import Term, compute
from shadergen.wgsl import functions, types, values
from shadergen.wgsl.evaluation import Evaluator, word
from shadergen.wgsl.scopes import Resolver
from shadergen.wgsl.syntax import Node, fault, items, parse
from shadergen.wgsl.tokens import Fault
from shadergen.wgsl.types import StructMember, Type
from shadergen.wgsl.values import Number

FIRST_UNNUMBERED = 65536  # the ids of overrides without `@id` start after the last that it allows
_STAGES = {"compute": "comp", "vertex": "vert", "fragment": "frag"}
_BOUND_SPACES = ("uniform", "storage", "")
# Any other extension may bring types that this reader has not heard of.
_WITHOUT_TYPES = frozenset("""
f16 clip_distances dual_source_blending subgroups primitive_index pointer_composite_access
readonly_and_readwrite_storage_textures packed_4x8_integer_dot_product subgroup_id
unrestricted_pointer_parameters uniform_buffer_standard_layout""".split())  # fmt: skip


class GlobalVariable(NamedTuple):
    name: Node
    space: str  # empty for a texture or a sampler
    access: str
    type: Type
    slot: tuple[int, int] | None  # group and binding


class Override(NamedTuple):
    id: int
    default: Number


class EntryPoint(NamedTuple):
    name: str
    stage: str
    local_size: list[int]
    local_size_ids: list[int | None]
    variables: list[GlobalVariable]  # those that it statically uses
    inputs: list[StructMember]
    outputs: list[StructMember]


class TranslationUnit:
    def __init__(self, source: str) -> None:
        self.nodes = nodes = parse(source)
        self.enabled = _listed(nodes, "enable")
        self.required = _listed(nodes, "requires")
        self.variables: dict[str, GlobalVariable] = {}
        self.overrides: dict[str, Override] = {}
        self.declared = _by_name(nodes)
        overrides = [name for name, each in self.declared.items() if each.data == "override"]
        self._spare_ids = {name: at for at, name in enumerate(overrides, FIRST_UNNUMBERED)}

        knows_all_types = self.enabled | self.required <= _WITHOUT_TYPES
        self._evaluator = Evaluator(knows_all_types)
        resolver = Resolver(self.declared, "f16" in self.enabled, knows_all_types)
        self._uses = {name: resolver.uses(each) for name, each in self.declared.items()}
        for name in self._in_order():
            self._evaluator.known[name] = self._read(name, self.declared[name])
        for node in nodes:
            if node.data == "assertion":
                resolver.uses(node)
                self._check(node.children[0])
        declared = (each for each in nodes if each.data == "function")
        self.entry_points = [entry for each in declared if (entry := self._entry_point(each))]

    def _in_order(self) -> list[str]:
        try:
            return list(graphlib.TopologicalSorter(self._uses).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            message = f"'{cycle[0]}' depends on itself: {' -> '.join(cycle)}"
            raise fault(message, _name_of(self.declared[cycle[0]])) from None

    def _read(self, name: str, node: Node) -> Type | values.Value | Fault | str:
        match node.data:
            case "alias":
                return self._evaluator.type(node.children[1])
            case "struct":
                return self._struct(name, node.children[1])
            case "const":
                try:
                    return self._initial(*node.children[1:])
                except Fault as error:
                    return error
            case "override":
                return self._override(*node.children)
            case "global":
                self._variable(*node.children)
        return str(node.data)

    def _initial(self, annotation: Node, initializer: Node) -> values.Value:
        return self._evaluator.value(initializer, annotation and self._evaluator.type(annotation))

    def _check(self, condition: Node) -> None:
        try:
            found = self._evaluator.value(condition)
        except Fault:  # left to the validator
            return
        if found == Number("bool", False):
            raise fault("this const_assert fails", condition)

    def _attribute(self, attributes: Node, name: str, least: int = 0) -> int | None:
        if (attribute := _find(attributes, name)) is None:
            return None
        arguments = items(attribute.children[1])
        if len(arguments) != 1:
            raise fault(f"@{name} takes one argument", attribute)
        found = self._evaluator.integer(arguments[0], f"@{name}", least)
        if found.term:
            raise fault(f"@{name} may not depend on an override", attribute)
        return int(found.value)

    def _struct(self, name: str, members: Node) -> Type:
        fields: dict[str, StructMember] = {}
        end, widest, is_open = 0, 1, False
        for member in members.children:
            attributes, token, annotation = member.children
            if token.value in fields:
                raise fault(f"'{token}' is declared twice", token)
            if is_open:
                raise fault(f"'{token}' follows an array without a length", token)
            inner = self._evaluator.sized_type(annotation)
            alignment = self._attribute(attributes, "align", 1) or inner.alignment
            if alignment.bit_count() != 1:
                raise fault(f"@align must be a power of two, not {alignment}", attributes)
            size = self._attribute(attributes, "size", inner.size) or inner.size
            offset = types.round_up(end, alignment)
            location = self._attribute(attributes, "location")
            fields[token.value] = StructMember(token.value, inner, offset, size, location)
            end, widest, is_open = offset + size, max(widest, alignment), inner.is_open
        size = end if is_open else types.round_up(end, widest)
        return Type(name, size, widest, fields=tuple(fields.values()), is_open=is_open)

    def _override(
        self, attributes: Node, name: Node, annotation: Node, initializer: Node
    ) -> Number:
        if not annotation and not initializer:
            raise fault(f"'{name}' needs a type or a default", name)
        try:
            if initializer:
                found = values.concrete(self._initial(annotation, initializer))
            else:
                found = functions.construct(self._evaluator.type(annotation), ())
            default = values.scalar(found)
        except (ValueError, ArithmeticError) as error:
            raise fault(f"'{name}' cannot be an override: {error}", name) from None
        number = self._attribute(attributes, "id")
        if number is None:
            number = self._spare_ids[name.value]
        elif number >= FIRST_UNNUMBERED:
            raise fault(f"@id must be less than {FIRST_UNNUMBERED}", attributes)
        for other, each in self.overrides.items():
            if each.id == number:
                raise fault(f"'{name}' and '{other}' have the same @id", name)
        self.overrides[name.value] = Override(number, default)
        return default._replace(term=_override_term(number, default))

    def _variable(self, attributes: Node, declaration: Node) -> None:
        template, name, annotation, _ = declaration.children
        space, access = [*map(word, items(template)), "", ""][:2]
        if space == "private":
            return
        if not annotation:
            raise fault(f"'{name}' needs a type", name)
        if access not in ("", "read", "read_write"):
            raise fault(f"a buffer's access is 'read' or 'read_write', not '{access}'", template)
        found = (self._evaluator.sized_type if space else self._evaluator.type)(annotation)
        if not space and found.alignment:
            raise fault(f"'{name}' needs an address space, as in var<private>", name)
        group, binding = (self._attribute(attributes, each) for each in ("group", "binding"))
        slot = None if group is None or binding is None else (group, binding)
        if space in _BOUND_SPACES and not slot:
            raise fault(f"'{name}' needs @group and @binding", name)
        if slot and space not in _BOUND_SPACES:
            raise fault(f"only 'uniform' and 'storage' have bindings, not '{space}'", template)
        self.variables[name.value] = GlobalVariable(name, space, access or "read", found, slot)

    def _entry_point(self, function: Node) -> EntryPoint | None:
        attributes, name, parameters, result, _ = function.children
        stage = next((short for long, short in _STAGES.items() if _find(attributes, long)), None)
        if stage is None:
            return None
        sizes, ids = [1, 1, 1], list[int | None]([None] * 3)
        if stage == "comp":
            attribute = _find(attributes, "workgroup_size")
            arguments = items(attribute.children[1]) if attribute else []
            if not 1 <= len(arguments) <= 3:
                raise fault(f"'{name}' needs @workgroup_size, with one to three sizes", name)
            for axis, argument in enumerate(arguments):
                sizes[axis] = self._evaluator.count(argument, "a workgroup size").value
                ids[axis] = self._override_id(argument)
        inputs = [field for each in items(parameters) for field in self._located(*each.children)]
        outputs = self._located(result.children[0], "", result.children[1]) if result else []
        used = self._used_variables(name.value)
        return EntryPoint(name.value, stage, sizes, ids, used, inputs, outputs)

    def _override_id(self, node: Node) -> int | None:
        while node.data == "group":
            node = node.children[0]
        found = self.overrides.get(node.children[0]) if node.data == "name" else None
        return found.id if found else None

    def _located(self, attributes: Node, name: str, annotation: Node) -> list[StructMember]:
        found = self._evaluator.type(annotation)
        whole = StructMember(str(name), found, 0, 0, self._attribute(attributes, "location"))
        return [each for each in found.fields or [whole] if each.location is not None]

    def _used_variables(self, function: str) -> list[GlobalVariable]:
        reached, pending = {function}, [function]
        while pending:
            new = set(self._uses[pending.pop()]) - reached
            reached |= new
            pending += new
        used = [self.variables[n] for n in self.declared if n in reached and n in self.variables]
        by_slot: dict[tuple[int, int], GlobalVariable] = {}
        for each in used:
            if each.slot and (other := by_slot.setdefault(each.slot, each)) is not each:
                both = f"'{other.name}' and '{each.name}'"
                raise fault(f"'{function}' uses {both}, which have the same binding", each.name)
        return used


def _override_term(number: int, default: Number) -> Term:
    def given_or(value: int) -> Term:
        return Term(value, f"spec {1 if default.kind == 'bool' else 32} {number} {value}")

    fallback = default.as_term()
    if default.kind in values.FLOATS:
        return fallback
    if not fallback.step:
        return given_or(fallback.value)
    # A step's own default is a plain number. Two that differ agree only if the host gave a value.
    is_given = compute("eq", given_or(0), given_or(1))
    return compute("select", is_given, given_or(0), fallback)


def _listed(nodes: list[Node], directive: str) -> set[str]:
    return {name.value for each in nodes if each.data == directive for name in each.children}


def _find(attributes: Node, name: str) -> Node:
    return next((each for each in attributes.children if each.children[0] == name), None)


def _name_of(node: Node) -> Node:
    if node.data == "global":
        return node.children[1].children[1]
    if node.data in ("override", "function"):
        return node.children[1]
    return node.children[0] if node.data in ("const", "alias", "struct") else None


def _by_name(nodes: list[Node]) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for node in nodes:
        if (name := _name_of(node)) and found.setdefault(name.value, node) is not node:
            raise fault(f"'{name}' is declared twice", name)
    return found
