"""One dispatch: its workgroups run in batches, whose size bounds the memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.khronos.grammar_tables import BUILT_INS
from shadergen.simulator.checks.marks import UNSET, Origins
from shadergen.simulator.checks.ordering import Ordering
from shadergen.simulator.checks.races import RaceDetector
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.grid import Grid
from shadergen.simulator.kernel import Kernel
from shadergen.simulator.machine import Machine
from shadergen.simulator.memory import ByteMemory, PrivateMemory
from shadergen.simulator.texture import Texture
from shadergen.spirv.code import Instruction
from shadergen.spirv.codes import Decoration, Storage

# By set and binding: each descriptor's ByteMemory, Texture, sampler, or (Texture, sampler).
Bound = Mapping[tuple[int, int], Sequence[Any]]

_LANES = 8192
_BATCH_BYTES, _MOST_BYTES = 128 << 20, 512 << 20


def dispatch(
    kernel: Kernel, groups: Sequence[int], bound: Bound, push: bytes, origins: Origins
) -> int:
    """Gives the steps that it took. Raises KernelFault, TooManySteps and NotSimulated."""
    grid = Grid(tuple(groups), kernel.local_size, kernel.subgroup_size)
    total, width = math.prod(groups), grid.group_lanes
    if total * width >= 2**32:
        raise NotSimulated(f"{total * grid.group_size:,} invocations")
    if (cost := _bytes_for_a_group(kernel, width)) > _MOST_BYTES:
        raise NotSimulated(f"a workgroup that would take {cost >> 20:,} MB")
    count = max(min(_LANES // width, _BATCH_BYTES // cost), 1)

    order, steps = Ordering(grid), 0
    races: dict[ByteMemory, RaceDetector] = {}
    pushed = ByteMemory(np.frombuffer(push + bytes(-len(push) % 8), np.uint8))
    for first in range(0, total, count):
        for detector in races.values():
            detector.end_batch()
        numbers = np.arange(first * width, min(first + count, total) * width)
        order.begin(first * width, len(numbers))
        machine = Machine(kernel.name, order, origins, races, numbers)
        _declare(kernel, machine, bound, pushed)
        with np.errstate(all="ignore"):
            machine.call(kernel.main, ())
        for memory in machine.shared:
            del races[memory]
        steps += machine.steps
    return steps


def _bytes_for_a_group(kernel: Kernel, lanes: int) -> int:
    """With marks, and with the histories of shared memory."""
    declared = kernel.declared
    variables = [(v.operands[0], declared.pointee(v.result)) for v in declared.variables]
    shared = sum(each.type.count for storage, each in variables if storage == Storage.WORKGROUP)
    rows = kernel.private_rows + sum(each.type.count for _, each in variables if each.private)
    values = sum(kind.count for n, kind in declared.type_of.items() if n not in declared.constants)
    return lanes * (16 * rows + 4 * values) + 64 * shared + 1


def _declare(kernel: Kernel, machine: Machine, bound: Bound, pushed: ByteMemory) -> None:
    declared = kernel.declared
    machine.values.update(declared.constants)
    for each in declared.undefined:
        machine.mark(each, np.ones((1, 1), bool), "uses a variable before it is set")
    blocks: list[Instruction] = []
    for variable in declared.variables:
        number, storage = variable.result, variable.operands[0]
        kind, marks = declared.pointee(number).type, declared.decorations[number]
        memory: Any = pushed
        if storage == Storage.INPUT:
            name = BUILT_INS[marks[Decoration.BUILT_IN]]
            memory = PrivateMemory(machine.grid.built_in(name, machine.numbers))
        elif storage == Storage.PRIVATE and variable.ids:
            memory = PrivateMemory(machine.values[variable.ids[0]])
        elif storage == Storage.PRIVATE:
            memory = PrivateMemory(kind.zeros, np.full((kind.count, 1), UNSET))
        elif storage == Storage.WORKGROUP:
            if Decoration.BLOCK in declared.decorations[declared.type_of[number].facts[1]]:
                blocks.append(variable)
                continue
            memory = _shared(machine, kind.size, unset=not variable.ids)
        elif storage != Storage.PUSH_CONSTANT:
            place = marks.get(Decoration.DESCRIPTOR_SET, 0), marks[Decoration.BINDING]
            machine.values[number] = _descriptors(kernel, machine, variable, bound.get(place, ()))
            continue
        machine.values[number] = memory, 0
    if blocks:  # shared blocks lie over each other
        size = max(declared.pointee(each.result).type.size for each in blocks)
        memory = _shared(machine, size, unset=not any(each.ids for each in blocks))
        machine.values.update({each.result: (memory, 0) for each in blocks})


def _shared(machine: Machine, size: int, unset: bool) -> ByteMemory:
    part, width = size + -size % 8, machine.grid.group_lanes
    memory = ByteMemory(np.zeros(part * (machine.width // width), np.uint8), unset)
    memory.size = size
    if machine.width > width:
        memory.starts = np.arange(machine.width)[None] // width * part
    machine.shared.append(memory)
    machine.watch(memory)
    return memory


def _descriptors(
    kernel: Kernel, machine: Machine, variable: Instruction, given: Sequence[Any]
) -> Any:
    """A pointer to a buffer; else a list, of pointers or of what a load gives."""
    declared, number = kernel.declared, variable.result
    kind, block = declared.pointee(number).type, declared.type_of[number].facts[1]
    members = [declared.decorations[block, index] for index in range(len(kind.members))]
    read_only = Decoration.NON_WRITABLE in declared.decorations[number] or (
        members and all(Decoration.NON_WRITABLE in member for member in members)
    )
    uniform = variable.operands[0] == Storage.UNIFORM and (
        Decoration.BLOCK in declared.decorations[block]
    )
    for each in () if read_only or uniform else given:
        if isinstance(each, ByteMemory | Texture):
            machine.watch(each if isinstance(each, ByteMemory) else each.memory)
    if variable.operands[0] == Storage.UNIFORM_CONSTANT or not given:
        return list(given)
    return [(each, 0) for each in given] if kind.element else (given[0], 0)
