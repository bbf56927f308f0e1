"""The types of a module as GLSL names, sizes and offsets."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from shadergen.registry.scalars import SCALARS, Scalar
from shadergen.spirv.codes import Decoration, Opcode
from shadergen.spirv.module import InvalidSpirv, Module

Json = dict[str, Any]
_ARRAYS = (Opcode.ARRAY, Opcode.RUNTIME_ARRAY)
_MOST_MEMBERS = 100_000  # structs of structs multiply


@lru_cache(maxsize=32)
def _number(kind: str, bits: int) -> Scalar:
    return Scalar(kind=kind, bits=bits)


class TypeLayouts:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._visits = 0
        self._scalars: dict[int, tuple[str, int]] = {}
        self._plain_types: dict[int, Json] = {}

    def scalar(self, type_id: int) -> tuple[str, int]:
        """The GLSL name and the size."""
        if type_id not in self._scalars:
            scalar = self._scalar(type_id)
            self._scalars[type_id] = (scalar.name, scalar.size)
        return self._scalars[type_id]

    def _scalar(self, type_id: int) -> Scalar:
        op, operands = self._module.types[type_id]
        if op == Opcode.BOOL:
            return SCALARS["bool"]
        if op not in (Opcode.INT, Opcode.FLOAT):  # a buffer reference, or a handle
            return SCALARS["uint64_t"]
        if op == Opcode.FLOAT:
            # A second operand marks bfloat16 and the like, which hosts see as bits.
            kind = "uint" if len(operands) > 1 else "float"
        else:
            kind = "int" if operands[1] else "uint"
        return _number(kind, operands[0])

    def _prefix(self, type_id: int) -> str:
        """Vectors and matrices of doubles go by the names of core GLSL, such as dvec2."""
        scalar = self._scalar(type_id)
        return "d" if scalar.name == "float64_t" else scalar.prefix

    def peel(self, type_id: int) -> tuple[int, list[int], list[int]]:
        """The element type of nested arrays, with their lengths and strides."""
        lengths: list[int] = []
        strides: list[int] = []
        while (found := self._module.types[type_id])[0] in _ARRAYS:
            self.visit()
            op, operands = found
            lengths.append(max(self._module.value(operands[1]), 1) if op == Opcode.ARRAY else 0)
            strides.append(self._module.decorations[type_id].get(Decoration.ARRAY_STRIDE, 0))
            type_id = operands[0]
        return type_id, lengths, strides

    def members(self, struct_id: int) -> list[Json]:
        _, member_types = self._module.types[struct_id]
        return [self._member((struct_id, index), each) for index, each in enumerate(member_types)]

    def visit(self) -> None:
        """Counts a step of a walk through the types, which must not go on for ever."""
        self._visits += 1
        if self._visits > _MOST_MEMBERS:
            raise InvalidSpirv(f"its blocks have more than {_MOST_MEMBERS:,} members")

    def type_name(self, type_id: int) -> str:
        if self._module.types[type_id][0] == Opcode.STRUCT:
            return self._module.name(type_id)
        return str(self._plain(type_id)["type"])

    def _plain(self, type_id: int) -> Json:
        """The fields of a member that is a scalar, a vector or a matrix. Do not change them."""
        if type_id not in self._plain_types:
            self._plain_types[type_id] = self._describe(type_id)
        return self._plain_types[type_id]

    def _describe(self, type_id: int) -> Json:
        module = self._module
        op, operands = module.types[type_id]
        if op == Opcode.MATRIX:
            (component, rows), columns = module.types[operands[0]][1], operands[1]
            name = f"{self._prefix(component)}mat{columns}" + f"x{rows}" * (rows != columns)
            scalar = self.scalar(component)[0]
            return {"type": name, "size": 0, "scalar": scalar, "shape": [columns, rows]}
        if op in (Opcode.VECTOR, Opcode.LONG_VECTOR):
            scalar, width = self.scalar(operands[0])
            count = operands[1] if op == Opcode.VECTOR else max(module.value(operands[1]), 1)
            name = f"{self._prefix(operands[0])}vec{count}"
            return {"type": name, "size": width * count, "scalar": scalar, "shape": [count]}
        scalar, width = self.scalar(type_id)
        return {"type": scalar, "size": width, "scalar": scalar}

    def _member(self, key: tuple[int, int], type_id: int) -> Json:
        self.visit()
        module = self._module
        marks = module.decorations[key]
        member: Json = {"name": module.name(key), "offset": marks.get(Decoration.OFFSET, 0)}
        element, lengths, strides = self.peel(type_id)
        op = module.types[element][0]
        if op == Opcode.STRUCT:
            inner = self.members(element)
            member.update(type=module.name(element), size=extent(inner), members=inner)
        else:
            member.update(self._plain(element))
        if op == Opcode.MATRIX:
            columns, rows = member["shape"]
            stride, row_major = (
                marks.get(Decoration.MATRIX_STRIDE, 0),
                Decoration.ROW_MAJOR in marks,
            )
            size = stride * (rows if row_major else columns)
            member.update(size=size, matrix_stride=stride, row_major=row_major)
        if lengths:
            member.update(size=lengths[0] * strides[0], array=lengths, array_strides=strides)
        return member


def extent(members: list[Json]) -> int:
    end = 0
    for member in members:
        end = max(end, member["offset"] + member["size"])
    return end
