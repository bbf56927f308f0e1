"""How many bytes the variables of a workgroup take: shared memory, and a task's payload."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen.model.terms import Term, compute
from shadergen.spirv.codes import Decoration, Opcode
from shadergen.spirv.module import Module

_ONE = Term(1)


def memory_of(module: Module, storage: int) -> Term:
    types = [module.pointee(each) for each in module.variables if each[2] == storage]
    if not types:
        return Term(0)
    sizes = TypeSizes(module)
    blocks = [each for each in types if each and Decoration.BLOCK in module.decorations[each]]
    if blocks:  # they all start at the same address
        return _largest(map(sizes.explicit, blocks))
    # A driver may order the variables as it likes, so count the tightest order.
    widest_first = sorted(filter(None, types), key=lambda each: -sizes.natural(each)[1])
    return sizes.sequence(widest_first)[0]


def _largest(terms: Iterable[Term]) -> Term:
    largest = Term(0)
    for term in terms:
        largest = compute("max", largest, term)
    return largest


def _aligned(size: Term, alignment: int) -> Term:
    return compute("align", size, Term(alignment))


class TypeSizes:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._natural: dict[int, tuple[Term, int]] = {}
        self._explicit: dict[int, Term] = {}

    def natural(self, type_id: int) -> tuple[Term, int]:
        """Size and alignment by the std430 rules, which bound what memory a type takes."""
        if type_id not in self._natural:
            self._natural[type_id] = self._measure(type_id)
        return self._natural[type_id]

    def _measure(self, type_id: int) -> tuple[Term, int]:
        op, operands = self._module.types[type_id]
        if op in (Opcode.VECTOR, Opcode.LONG_VECTOR):
            width = self.natural(operands[0])[1]
            count = Term(operands[1]) if op == Opcode.VECTOR else self._length(operands[1])
            return compute("mul", count, Term(width)), width * min(count.value + count.value % 2, 4)
        if op in (Opcode.ARRAY, Opcode.MATRIX):
            size, alignment = self.natural(operands[0])
            count = self._length(operands[1]) if op == Opcode.ARRAY else Term(operands[1])
            return compute("mul", count, _aligned(size, alignment)), alignment
        if op == Opcode.STRUCT:
            size, alignment = self.sequence(operands)
            return _aligned(size, alignment), alignment
        if op in (Opcode.INT, Opcode.FLOAT):
            width = max(operands[0] // 8, 1)
        else:
            width = 8 if op in (Opcode.POINTER, Opcode.UNTYPED_POINTER) else 4
        return Term(width), width

    def _length(self, constant: int) -> Term:
        return compute("max", self._module.term(constant), _ONE)

    def sequence(self, type_ids: Iterable[int]) -> tuple[Term, int]:
        end, widest = Term(0), 1
        for index, (size, alignment) in enumerate(map(self.natural, type_ids)):
            end = compute("add", _aligned(end, alignment), size) if index else size
            widest = max(widest, alignment)
        return end, widest

    def explicit(self, type_id: int) -> Term:
        """The size by the offsets and strides that the module gives."""
        module = self._module
        op, operands = module.types[type_id]
        if op == Opcode.ARRAY:
            stride = module.decorations[type_id].get(Decoration.ARRAY_STRIDE, 0)
            return compute("mul", self._length(operands[1]), Term(stride))
        if op != Opcode.STRUCT:
            return self.natural(type_id)[0]
        if type_id not in self._explicit:
            ends = (self._end((type_id, index), each) for index, each in enumerate(operands))
            self._explicit[type_id] = _largest(ends)
        return self._explicit[type_id]

    def _end(self, member: tuple[int, int], type_id: int) -> Term:
        marks = self._module.decorations[member]
        op, operands = self._module.types[type_id]
        if op == Opcode.MATRIX:
            rows = self._module.types[operands[0]][1][1]
            count = rows if Decoration.ROW_MAJOR in marks else operands[1]
            size = Term(count * marks.get(Decoration.MATRIX_STRIDE, 0))
        else:
            size = self.explicit(type_id)
        return compute("add", Term(marks.get(Decoration.OFFSET, 0)), size)
