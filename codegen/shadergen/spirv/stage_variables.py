"""The inputs and outputs of a graphics stage, by location. Built-in variables have none."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from shadergen.spirv.codes import Decoration, Opcode, Storage
from shadergen.spirv.layout import Json, TypeLayouts
from shadergen.spirv.module import Module

# These stages see a variable as an array, with an element for each vertex or primitive.
_ARRAYED = {
    Storage.INPUT: ("tesc", "tese", "geom"),
    Storage.OUTPUT: ("tesc", "mesh"),
}


class StageVariable(NamedTuple):
    location: int
    component: int
    name: str
    type: str
    locations: int  # how many it takes

    def to_json(self) -> Json:
        found: Json = {"location": self.location, "name": self.name, "type": self.type}
        return {**found, "component": self.component} if self.component else found


def stage_variables(module: Module, layouts: TypeLayouts, storage: int) -> list[StageVariable]:
    found: list[StageVariable] = []
    for variable in module.variables:
        marks = module.decorations[variable[1]]
        if variable[2] != storage or Decoration.BUILT_IN in marks:
            continue
        type_id = module.pointee(variable)
        if type_id is None:
            continue
        arrayed = module.stage in _ARRAYED[storage] and Decoration.PATCH not in marks
        op, operands = module.types[type_id]
        if (arrayed or Decoration.PER_VERTEX in marks) and op in (
            Opcode.ARRAY,
            Opcode.RUNTIME_ARRAY,
        ):
            type_id = operands[0]
        if Decoration.BLOCK in module.decorations[type_id]:
            found += _members(module, layouts, type_id, marks)
        elif (location := _first_location(module, layouts, type_id, marks)) is not None:
            found.append(
                _variable(module, layouts, module.name(variable[1]), type_id, location, marks)
            )
    return sorted(found)


def _first_location(
    module: Module, layouts: TypeLayouts, type_id: int, marks: dict[int, int]
) -> int | None:
    """An array of blocks may have its locations on the members."""
    first_member = module.decorations[layouts.peel(type_id)[0], 0]
    return marks.get(Decoration.LOCATION, first_member.get(Decoration.LOCATION))


def _members(
    module: Module, layouts: TypeLayouts, block: int, block_marks: dict[int, int]
) -> Iterator[StageVariable]:
    location = block_marks.get(Decoration.LOCATION, 0)
    for index, type_id in enumerate(module.types[block][1]):
        marks = {**block_marks, Decoration.LOCATION: location, **module.decorations[block, index]}
        if Decoration.BUILT_IN not in marks:
            name = module.name((block, index))
            member = _variable(module, layouts, name, type_id, marks[Decoration.LOCATION], marks)
            location = member.location + member.locations
            yield member


def _variable(
    module: Module,
    layouts: TypeLayouts,
    name: str,
    type_id: int,
    location: int,
    marks: dict[int, int],
) -> StageVariable:
    element, lengths, _ = layouts.peel(type_id)
    return StageVariable(
        location,
        marks.get(Decoration.COMPONENT, 0),
        name,
        layouts.type_name(element) + "".join(f"[{length or ''}]" for length in lengths),
        _locations(module, layouts, type_id),
    )


def _locations(module: Module, layouts: TypeLayouts, type_id: int) -> int:
    layouts.visit()
    element, lengths, _ = layouts.peel(type_id)
    op, operands = module.types[element]
    if op == Opcode.STRUCT:
        each = sum(_locations(module, layouts, member) for member in operands)
    elif op == Opcode.MATRIX:
        each = operands[1] * _locations(module, layouts, operands[0])
    elif op == Opcode.VECTOR:
        each = 2 if layouts.scalar(operands[0])[1] * operands[1] > 16 else 1
    else:
        each = 1
    return each * math.prod(lengths)
