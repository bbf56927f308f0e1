"""Gives expressions their meaning, as types or as values. Each may contain the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shadergen.model.terms import Term, compute
from shadergen.wgsl import functions, types, values
from shadergen.wgsl.syntax import PRECEDENCE, Node, fault, items
from shadergen.wgsl.tokens import Fault
from shadergen.wgsl.types import Type
from shadergen.wgsl.values import Number, Value

_LARGEST = 2**32 - 1  # bytes


class Evaluator:
    def __init__(self, knows_all_types: bool) -> None:
        self._knows_all_types = knows_all_types
        # A constant that could not be computed is an error only if the interface needs it.
        # A variable or a function is known only by that word.
        self.known: dict[str, Type | Value | Fault | str] = {}

    def type(self, node: Node) -> Type:
        if node.data not in ("type", "name", "call"):
            raise fault("expected a type", node)
        name, arguments = node.children[0].value, items(node.children[1])
        found = self.known.get(name) or types.PLAIN_TYPES.get(name)
        if isinstance(found, Type):
            _expect_arguments(node, 0)
            return found
        if found is not None:
            raise fault(f"'{name}' is not a type", node)
        if name == "array":
            return self._array(node, arguments)
        if name == "buffer":  # to a host, it is plain words
            size = self.count(arguments[0], "a buffer's size") if arguments else None
            words = size and compute("div", compute("align", size, Term(4)), Term(4))
            return replace(types.array_of(types.numeric("u32"), words), name=name)
        if name == "atomic" or name in types.SHAPES:
            _expect_arguments(node, 1)
            inner = self.type(arguments[0])
            if inner.name not in types.SCALARS and self._knows_all_types:
                raise fault(f"'{name}' takes a scalar type, not '{inner.name}'", arguments[0])
            if not inner.scalar:
                return Type(name)
            if name == "atomic":
                return replace(inner, name=f"atomic<{inner.name}>")
            return types.numeric(inner.scalar, types.SHAPES[name])
        if name in types.TEXTURES:
            return self._texture(node, name, arguments)
        if self._knows_all_types and not types.is_predeclared(name):
            raise fault(f"unknown type '{name}'", node)
        return Type(name)

    def sized_type(self, node: Node) -> Type:
        found = self.type(node)
        if not found.alignment:
            raise fault(f"'{found.name}' has no layout in memory", node)
        if found.size > _LARGEST:
            raise fault(f"this type takes more than {_LARGEST:,} bytes", node)
        return found

    def _array(self, node: Node, arguments: Sequence[Node]) -> Type:
        if len(arguments) not in (1, 2):
            raise fault("'array' takes a type, and perhaps a length", node)
        if not self._knows_all_types and not self.type(arguments[0]).alignment:
            return Type("array")
        element = self.sized_type(arguments[0])
        if element.is_open:
            raise fault("an array's element must have a fixed size", arguments[0])
        length = self.count(arguments[1], "an array's length") if arguments[1:] else None
        return types.array_of(element, length)

    def _texture(self, node: Node, name: str, arguments: Sequence[Node]) -> Type:
        count = types.TEXTURES[name][1]
        if len(arguments) < count or self._knows_all_types:
            _expect_arguments(node, count)
        if count == 1:
            return Type(name, arguments=(self.type(arguments[0]).name,))
        return Type(name, arguments=tuple(map(word, arguments)))

    def integer(self, node: Node, what: str, least: int) -> Number:
        found = self.value(node)
        if not isinstance(found, Number) or found.kind not in values.INTEGERS:
            raise fault(f"{what} must be an integer", node)
        if not found.term and not least <= found.value <= _LARGEST:
            bound = f"at least {least}" if found.value < least else f"at most {_LARGEST}"
            raise fault(f"{what} must be {bound}, not {found.value}", node)
        return found

    def count(self, node: Node, what: str) -> Term:
        """At least 1, since an override's default may be a mere stand-in."""
        found = self.integer(node, what, 1)
        term = found.as_term()
        return Term(max(found.value, 1), term.step, term.operands)

    def value(self, node: Node, declared: Type | None = None) -> Value:
        try:
            found = self._value(node)
            return functions.coerce_to(declared, found) if declared else found
        except (ValueError, ArithmeticError) as error:
            raise fault(f"cannot compute this expression: {error}", node) from None

    def _value(self, node: Node) -> Value:
        first, *rest = node.children
        match node.data:
            case "literal":
                return values.literal(first.value)
            case "name":
                return self._named(first)
            case "group":
                return self.value(first)
            case "unary":
                return values.unary(first.value, self.value(rest[0]))
            case "index":
                return functions.index(self.value(first), self.value(rest[0]))
            case "member":
                return functions.member(self.value(first), rest[0].value)
            case "chain":
                return self._chain(node.children)
        return self._call(node)

    def _named(self, name: Node) -> Value:
        found = self.known.get(name.value)
        if isinstance(found, Fault):
            raise found
        if found is None:
            raise fault(f"unknown name '{name}'", name)
        if isinstance(found, Type | str):
            raise fault(f"'{name}' is not a constant", name)
        return found

    def _chain(self, parts: Sequence[Node]) -> Value:
        if len(parts) == 1:
            return self.value(parts[0])
        loosest = min(PRECEDENCE[each] for each in parts[1::2])
        cuts = [at for at in range(1, len(parts), 2) if PRECEDENCE[parts[at]] == loosest]
        result = self._chain(parts[: cuts[0]])
        for at, end in zip(cuts, [*cuts[1:], len(parts)], strict=True):
            symbol = parts[at].value
            if symbol in ("&&", "||") and result == Number("bool", symbol == "||"):
                break
            result = values.binary(symbol, result, self._chain(parts[at + 1 : end]))
        return result

    def _call(self, node: Node) -> Value:
        token, template, given = node.children
        name, arguments = token.value, [self.value(each) for each in given.children]
        if name not in self.known:
            if name == "bitcast" and template and len(arguments) == 1:
                return functions.bitcast(self.type(template.children[0]), arguments[0])
            if name == "array" and arguments and not template:
                return values.composite("array", values.unified(arguments))
            if name in types.SHAPES and not template:
                return functions.shaped(types.SHAPES[name], arguments)
            if not types.is_predeclared(name):
                return functions.call(name, arguments)
        return functions.construct(self.sized_type(node), arguments)


def word(node: Node) -> str:
    """An address space, an access mode or a texel format."""
    if node.data != "name":
        raise fault("expected a name", node)
    return str(node.children[0])


def _expect_arguments(node: Node, count: int) -> None:
    name, given = node.children[0], len(items(node.children[1]))
    if given != count:
        plural = "" if count == 1 else "s"
        raise fault(f"'{name}' takes {count} template argument{plural}, not {given}", node)
