"""A module's integer constants, as terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shadergen.model.terms import Term, compute
from shadergen.spirv.codes import Decoration, Opcode

if TYPE_CHECKING:
    from shadergen.spirv.module import Module

# The operations of OpSpecConstantOp that work on each component, by opcode.
_OPERATORS = {
    113: "copy", 114: "s_extend", 124: "copy", 126: "neg", 128: "add", 130: "sub", 132: "mul",
    134: "div", 135: "s_div", 137: "mod", 138: "s_rem", 139: "s_mod", 164: "eq", 165: "ne",
    166: "or", 167: "and", 168: "not", 169: "select", 170: "eq", 171: "ne", 176: "lt", 177: "s_lt",
    178: "le", 179: "s_le", 194: "shr", 195: "s_shr", 196: "shl", 197: "or", 198: "xor", 199: "and",
    200: "not",
}  # fmt: skip
_SWAPPED = {172: "lt", 173: "s_lt", 174: "le", 175: "s_le"}  # a > b is b < a
_MOST_PARTS = 4096  # of a null or replicated composite, whose type may claim any length


class Constants:
    """Evaluates a module's constants. A composite is a list."""

    def __init__(self, module: Module, specialized: dict[int, Any], known: dict[int, Any]) -> None:
        """`known` has the results so far, and gets the new ones."""
        self._module = module
        self._specialized = specialized
        self._known = known

    def __getitem__(self, constant: int) -> Any:
        if constant not in self._known:
            self._known[constant] = self._evaluate(constant)
        return self._known[constant]

    def _evaluate(self, constant: int) -> Any:
        op, (type_id, _, *rest) = self._module.constants[constant]
        if op in (Opcode.COMPOSITE, Opcode.SPEC_COMPOSITE):
            return [self[part] for part in rest]
        if op in (Opcode.REPLICATE, Opcode.SPEC_REPLICATE):
            return [self[rest[0]]] * self._length(type_id)
        if op == Opcode.SPEC_OP:
            return self._operation(type_id, rest[0], rest[1:])
        if op in (Opcode.CONSTANT, Opcode.SPEC_CONSTANT):
            value = sum(word << 32 * index for index, word in enumerate(rest))
        elif op in (Opcode.TRUE, Opcode.SPEC_TRUE, Opcode.FALSE, Opcode.SPEC_FALSE):
            value = int(op in (Opcode.TRUE, Opcode.SPEC_TRUE))
        else:  # null, undefined, or a size that only the device knows
            return self._zero(type_id)
        bits = self._bits(type_id)
        value %= 1 << bits
        number = self._module.decorations[constant].get(Decoration.SPEC_ID)
        if number is None:
            return Term(value)
        given = self._specialized.get(number)
        is_whole = self._module.types[type_id][0] != Opcode.FLOAT
        current = int(given) % (1 << bits) if given is not None and is_whole else value
        return Term(current, f"spec {bits} {number} {value}")

    def _bits(self, type_id: int) -> int:
        op, operands = self._module.types[type_id]
        if op in (Opcode.VECTOR, Opcode.LONG_VECTOR):
            return self._bits(operands[0])
        if op == Opcode.BOOL:
            return 1
        return min(operands[0], 64) if op in (Opcode.INT, Opcode.FLOAT) else 64

    def _length(self, type_id: int) -> int:
        op, operands = self._module.types[type_id]
        if op in (Opcode.ARRAY, Opcode.LONG_VECTOR):
            return min(int(self[operands[1]].value), _MOST_PARTS)
        return min(len(operands) if op == Opcode.STRUCT else operands[1], _MOST_PARTS)

    def _zero(self, type_id: int) -> Any:
        op, operands = self._module.types[type_id]
        if op == Opcode.STRUCT:
            return [self._zero(member) for member in operands]
        if op in (Opcode.VECTOR, Opcode.LONG_VECTOR, Opcode.MATRIX, Opcode.ARRAY):
            return [self._zero(operands[0])] * self._length(type_id)
        return Term(0)

    def _operation(self, type_id: int, op: int, operands: Sequence[int]) -> Any:
        if op == Opcode.COMPOSITE_EXTRACT:
            part = self[operands[0]]
            for index in operands[1:]:
                part = part[index]
            return part
        if op == Opcode.COMPOSITE_INSERT:
            return _inserted(self[operands[0]], self[operands[1]], operands[2:])
        if op == Opcode.VECTOR_SHUFFLE:
            both = self[operands[0]] + self[operands[1]]
            return [both[index] if index < len(both) else Term(0) for index in operands[2:]]
        if op in _SWAPPED:
            operator, operands = _SWAPPED[op], operands[::-1]
        elif op in _OPERATORS:
            operator = _OPERATORS[op]
        else:  # on floats, or a length that only the device knows
            return self._zero(type_id)
        result_bits = self._bits(type_id)
        first_type = self._module.constants[operands[0]][1][0]
        bits = result_bits if operator in ("select", "copy") else self._bits(first_type)

        def component(*terms: Term) -> Term:
            term = compute(operator, *terms, bits=bits)
            return compute("copy", term, bits=result_bits) if operator == "s_extend" else term

        values = [self[each] for each in operands]
        if not isinstance(values[-1], list):
            return component(*values)
        if operator == "select" and not isinstance(values[0], list):
            return _selected(*values)
        return [component(*terms) for terms in zip(*values, strict=True)]


def _selected(condition: Term, first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return [_selected(condition, *pair) for pair in zip(first, second, strict=True)]
    return compute("select", condition, first, second)


def _inserted(part: Any, composite: Any, path: Sequence[int]) -> Any:
    if not path:
        return part
    copy = list(composite)
    copy[path[0]] = _inserted(part, copy[path[0]], path[1:])
    return copy
