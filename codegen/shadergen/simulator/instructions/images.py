"""2D and 3D images of one level.

A write outside an image is dropped, as Vulkan says. A read there gives an undefined value.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions.scope import Effect, Scope, at_line
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.memory import Marked, Pointee
from shadergen.simulator.texture import Texture
from shadergen.simulator.types import Array, ValueType, signed, stack
from shadergen.spirv.code import Instruction

_LOD, _GRAD, _OFFSETS = 0x2, 0x4, 0x8 | 0x10  # of the image operands


def _pointee(scope: Scope, each: Instruction, texture: Texture) -> Pointee:
    return Pointee(
        texture.texel, scope.declared.names.get(each.ids[0], ""), 0, False, at_line(each)
    )


def _offset_id(each: Instruction, at: int) -> int | None:
    """`at` is where its image operands start."""
    flags = each.operands[at] if len(each.operands) > at else 0
    skipped = bool(flags & _LOD) + 2 * bool(flags & _GRAD)
    return each.operands[at + 1 + skipped] if flags & _OFFSETS else None


def _coordinates(machine: Machine, each: Instruction, texture: Texture) -> Array:
    machine.require_set(each.ids[1], f"that becomes an index{at_line(each)}")
    return np.asarray(machine.values[each.ids[1]][: len(texture.extent)])


def _texels(
    machine: Machine, texture: Texture, coordinates: Array, result: ValueType, pointee: Pointee
) -> tuple[Marked, Array]:
    """Outside the image they are 0. Also gives which are inside."""
    offset, inside = texture.locate(coordinates)
    if not (wanted := machine.mask & inside[0]).any():
        return (result.zeros, None), inside
    with machine.only(wanted):
        bits, marks = texture.memory.load(machine, offset, pointee)
    if marks is not None:
        marks = stack([marks * inside, np.zeros((3, 1), np.int64)])[: result.count]
    return (np.where(inside, texture.decode(bits, result), result.zeros), marks), inside


def _fetch(scope: Scope, each: Instruction) -> Action:
    result, shift = scope.declared.types[each.type], _offset_id(each, 2)

    def run(machine: Machine) -> None:
        texture = machine.values[each.ids[0]]
        pointee = _pointee(scope, each, texture)
        coordinates = signed(_coordinates(machine, each, texture)).astype(np.int64)
        coordinates = coordinates + (signed(machine.values[shift]) if shift else 0)
        found, inside = _texels(machine, texture, coordinates, result, pointee)
        machine.loaded(each.result, *found, pointee)
        deed = f"reads '{pointee.name}' out of bounds{pointee.at}, where a texel is undefined"
        machine.mark(each.result, ~inside, deed)

    return run


def _write(scope: Scope, each: Instruction) -> Action:
    def run(machine: Machine) -> None:
        texture, (values, marks) = machine.values[each.ids[0]], machine.get(each.ids[2])
        offset, inside = texture.locate(signed(_coordinates(machine, each, texture)))
        given = texture.encode(values), None if marks is None else marks[: texture.channels]
        if (wanted := machine.mask & inside[0]).any():
            with machine.only(wanted):
                texture.memory.store(machine, offset, given, _pointee(scope, each, texture))

    return run


def _wrapped(coordinates: Array, sides: Array, address: str) -> Array:
    if address == "mirrored_repeat":
        folded = coordinates % (2 * sides)
        return np.asarray(np.minimum(folded, 2 * sides - 1 - folded))
    if address == "clamp_to_edge":
        return np.asarray(np.clip(coordinates, 0, sides - 1))
    return coordinates % sides if address == "repeat" else coordinates


def _sample(scope: Scope, each: Instruction) -> Action:
    result, shift = scope.declared.types[each.type], _offset_id(each, 2)

    def run(machine: Machine) -> None:
        texture, sampler = machine.values[each.ids[0]]
        pointee, sides = _pointee(scope, each, texture), np.c_[list(texture.extent)]
        linear = sampler.filter == "linear"
        place = _coordinates(machine, each, texture) * sides - 0.5 * linear
        corner = np.floor(place).astype(np.int64) + (signed(machine.values[shift]) if shift else 0)
        total: Any = 0
        marks = np.zeros((result.count, 1), np.int64)
        for steps in itertools.product(range(1 + linear), repeat=len(sides)):
            step = np.c_[list(steps)]
            coordinates = _wrapped(corner + step, sides, sampler.address)
            (values, its_marks), _ = _texels(machine, texture, coordinates, result, pointee)
            weight = np.where(step, place % 1, 1 - place % 1).prod(axis=0) if linear else 1
            total = total + values * weight
            marks = marks if its_marks is None else np.maximum(marks, its_marks * (weight > 0))
        machine.loaded(each.result, total.astype(result.dtype), marks, pointee)

    return run


def _texel_pointer(scope: Scope, each: Instruction) -> Action:
    declared = scope.declared
    name = declared.pointee(each.ids[0]).name
    declared.pointees[each.result] = declared.pointee(each.result)._replace(name=name)

    def run(machine: Machine) -> None:
        (texture,) = machine.values[each.ids[0]]
        offset, inside = texture.locate(signed(_coordinates(machine, each, texture)))
        if machine.any_active(~inside):
            deed = f"goes out of bounds of '{name}'{at_line(each)}"
            raise machine.fault(deed, machine.first(~inside)[1])
        machine.values[each.result] = texture.memory, offset

    return run


def _of_descriptors(function: Any) -> Effect:
    def make(scope: Scope, each: Instruction) -> Action:
        names = scope.declared.names
        names[each.result] = names.get(each.ids[0], "")

        def run(machine: Machine) -> None:
            machine.values[each.result] = function(*(machine.values[n] for n in each.ids))

        return run

    return make


def _checked(effect: Effect) -> Effect:
    def make(scope: Scope, each: Instruction) -> Action:
        declared = scope.declared
        image = declared.type_of[each.ids[0]]
        image = image if image.kind == "Image" else declared.types[image.facts[0]]
        _, dim, _, arrayed, multisampled, *_ = image.facts
        if dim not in (1, 2) or arrayed or multisampled:
            raise NotSimulated(f"{each.name} on an image that is not plain 2D or 3D")
        return effect(scope, each)

    return make


_SIZE = _of_descriptors(lambda texture, *_: np.c_[list(texture.extent)].astype(np.uint32))

EFFECTS: dict[str, Effect] = {
    "OpImage": _of_descriptors(lambda pair: pair[0]),
    "OpSampledImage": _of_descriptors(lambda *pair: pair),
    "OpImageQuerySize": _checked(_SIZE),
    "OpImageQuerySizeLod": _checked(_SIZE),
    "OpImageQueryLevels": _of_descriptors(lambda _: np.ones((1, 1), np.uint32)),
    "OpImageFetch": _checked(_fetch),
    "OpImageRead": _checked(_fetch),
    "OpImageWrite": _checked(_write),
    "OpImageSampleExplicitLod": _checked(_sample),
    "OpImageTexelPointer": _texel_pointer,
}
