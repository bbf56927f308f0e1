"""The types of a module as GLSL names, sizes and offsets."""

from __future__ import annotations

from typing import Any

from shadergen.registry.scalars import SCALARS, Scalar
from shadergen.spirv.module import Decoration, InvalidSpirv, Module, Op, Storage

Json = dict[str, Any]
_MOST_MEMBERS = 100_000  # structs of structs multiply


class Layouts:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._visits = 0
        self._scalars: dict[int, tuple[str, int]] = {}

    def scalar(self, type_id: int) -> tuple[str, int]:
        """The GLSL name and the size."""
        if type_id not in self._scalars:
            scalar = self._scalar(type_id)
            self._scalars[type_id] = (scalar.name, scalar.size)
        return self._scalars[type_id]

    def _scalar(self, type_id: int) -> Scalar:
        op, operands = self._module.types[type_id]
        if op == Op.BOOL:
            return SCALARS["bool"]
        if op == Op.POINTER:  # a buffer reference
            return SCALARS["uint64_t"]
        if op == Op.FLOAT:  # a second operand marks bfloat16 and the like, which hosts see as bits
            kind = "uint" if len(operands) > 1 else "float"
        else:
            kind = "int" if operands[1] else "uint"
        return Scalar(kind=kind, bits=operands[0])

    def _prefix(self, type_id: int) -> str:
        """Vectors and matrices of doubles go by the names of core GLSL, such as dvec2."""
        scalar = self._scalar(type_id)
        return "d" if scalar.name == "float64_t" else scalar.prefix

    def peel(self, type_id: int) -> tuple[int, list[int], list[int]]:
        """The element type of nested arrays, with their lengths and strides."""
        lengths: list[int] = []
        strides: list[int] = []
        while (found := self._module.types[type_id])[0] in (Op.ARRAY, Op.RUNTIME_ARRAY):
            self._visit()
            op, operands = found
            lengths.append(max(self._module.value(operands[1]), 1) if op == Op.ARRAY else 0)
            strides.append(self._module.decorations[type_id].get(Decoration.ARRAY_STRIDE, 0))
            type_id = operands[0]
        return type_id, lengths, strides

    def members(self, struct_id: int) -> list[Json]:
        _, member_types = self._module.types[struct_id]
        return [self._member((struct_id, index), each) for index, each in enumerate(member_types)]

    def _visit(self) -> None:
        self._visits += 1
        if self._visits > _MOST_MEMBERS:
            raise InvalidSpirv(f"its blocks have more than {_MOST_MEMBERS:,} members")

    def _member(self, key: tuple[int, int], type_id: int) -> Json:
        self._visit()
        module = self._module
        decorations = module.decorations[key]
        element, lengths, strides = self.peel(type_id)
        op, operands = module.types[element]
        member: Json = {"name": module.name(key), "offset": decorations.get(Decoration.OFFSET, 0)}
        if op == Op.STRUCT:
            inner = self.members(element)
            member.update(type=module.name(element), size=extent(inner), members=inner)
        elif op == Op.MATRIX:
            component, rows = module.types[operands[0]][1]
            scalar, columns = self.scalar(component)[0], operands[1]
            stride, row_major = (
                decorations[Decoration.MATRIX_STRIDE],
                Decoration.ROW_MAJOR in decorations,
            )
            name = f"{self._prefix(component)}mat{columns}" + (
                f"x{rows}" if rows != columns else ""
            )
            member.update(type=name, size=stride * (rows if row_major else columns), scalar=scalar)
            member.update(shape=[columns, rows], matrix_stride=stride, row_major=row_major)
        elif op == Op.VECTOR:
            (scalar, width), count = self.scalar(operands[0]), operands[1]
            name = f"{self._prefix(operands[0])}vec{count}"
            member.update(type=name, size=width * count, scalar=scalar, shape=[count])
        else:
            scalar, width = self.scalar(element)
            member.update(type=scalar, size=width, scalar=scalar)
        if lengths:
            member.update(size=lengths[0] * strides[0], array=lengths, array_strides=strides)
        return member

    def shared_memory(self) -> int:
        module = self._module
        shared = [module.types[v[0]][1][1] for v in module.variables if v[2] == Storage.WORKGROUP]
        # A driver may order shared variables as it likes, so count the tightest order.
        return self._sequence(sorted(shared, key=lambda each: -self._natural(each)[1]))[0]

    def _natural(self, type_id: int) -> tuple[int, int]:
        """Size and alignment by the std430 rules, which bound what shared memory a type takes."""
        self._visit()
        op, operands = self._module.types[type_id]
        if op == Op.VECTOR:
            width = self.scalar(operands[0])[1]
            return width * operands[1], width * (2 if operands[1] == 2 else 4)
        if op in (Op.ARRAY, Op.MATRIX):
            size, alignment = self._natural(operands[0])
            count = self._module.value(operands[1]) if op == Op.ARRAY else operands[1]
            return _round_up(size, alignment) * max(count, 1), alignment
        if op == Op.STRUCT:
            size, alignment = self._sequence(list(operands))
            return _round_up(size, alignment), alignment
        return (self.scalar(type_id)[1],) * 2

    def _sequence(self, type_ids: list[int]) -> tuple[int, int]:
        end, widest = 0, 1
        for size, alignment in map(self._natural, type_ids):
            end, widest = _round_up(end, alignment) + size, max(widest, alignment)
        return end, widest


def extent(members: list[Json]) -> int:
    return max((int(member["offset"] + member["size"]) for member in members), default=0)


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
