"""Branches, calls and barriers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from shadergen.simulator.declarations import WORKGROUP_SCOPE
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions.scope import Effect, Scope, at_line
from shadergen.simulator.machine import Action, Exit, Machine, Mask
from shadergen.spirv.code import Instruction

_BUFFER_MEMORY = 0x40 | 0x800  # of the memory semantics: buffers and images


def exit_of(scope: Scope, each: Instruction, places: Mapping[int, int]) -> Exit:
    """`places` has the index of each block, by its label."""
    use = f"a branch{at_line(each)} depends on that"

    def conditional(machine: Machine) -> tuple[tuple[int, Mask], ...]:
        condition, active = machine.values[selector], machine.active
        if machine.marks:
            machine.require_set(selector, use)
        if condition.size == 1:
            return ((yes if condition.item() else no, active),)
        taken = condition[0] if active is None else condition[0] & active
        if not (count := np.count_nonzero(taken)):
            return ((no, active),)
        if count == (machine.width if active is None else np.count_nonzero(active)):
            return ((yes, active),)
        return (yes, taken), (no, ~taken if active is None else active ^ taken)

    def switch(machine: Machine) -> Iterator[tuple[int, Mask]]:
        machine.require_set(selector, use)
        value = machine.values[selector]
        found = np.unique(machine.of_active(value)).tolist() if cases else [0]
        if len(targets := {cases.get(number, default) for number in found}) == 1:
            yield targets.pop(), machine.active
            return
        rest = machine.mask
        for number in cases.keys() & found:
            yield cases[number], rest & (value[0] == number)
            rest = rest & (value[0] != number)
        if rest.any():
            yield default, rest

    def unreachable(machine: Machine) -> tuple[()]:
        deed = f"gets to the end of a function{at_line(each)}, so its result is undefined"
        raise machine.fault(deed, machine.lanes[0])

    match each.name:
        case "OpBranch":
            target = places[each.ids[0]]
            return lambda machine: ((target, machine.active),)
        case "OpBranchConditional":
            selector, yes, no = each.ids[0], places[each.ids[1]], places[each.ids[2]]
            return conditional
        case "OpSwitch":
            selector, default = each.ids[0], places[each.ids[1]]
            cases = {n: places[label] for n, label in _cases(scope, each)}
            return switch
        case "OpReturn":
            return lambda _: ()
        case "OpUnreachable":
            return unreachable
    raise NotSimulated(each.name)


def _cases(scope: Scope, each: Instruction) -> Iterator[tuple[int, int]]:
    bits = scope.declared.type_of[each.ids[0]].bits
    if bits > 32:
        raise NotSimulated("OpSwitch on 64 bits")
    for number, label in zip(each.operands[2::2], each.operands[3::2], strict=True):
        yield number & (1 << bits) - 1, label


def _call(scope: Scope, each: Instruction) -> Action:
    routine, arguments = scope.routines[each.ids[0]], each.ids[1:]
    return lambda m: m.set(each.result, *m.call(routine, [m.get(n) for n in arguments]))


def require_all(machine: Machine, lanes: int, members: int, what: str) -> None:
    """Of each run of `lanes` lanes, all its `members` must be active, or none."""
    if machine.active is None:
        return
    present = machine.active.reshape(-1, lanes)
    counts = present.sum(axis=1)
    if (partial := (counts != 0) & (counts != members)).any():
        run = int(partial.argmax())
        absent = machine.grid.name(machine.numbers[run * lanes + present[run].argmin()])
        deed = f"reaches {what} with only {counts[run]} of {members} invocations"
        raise machine.fault(deed, run * lanes + present[run].argmax(), f", and not in {absent}")


def _control_barrier(scope: Scope, each: Instruction) -> Action:
    execution, _, semantics = map(scope.declared.number, each.ids)

    def run(machine: Machine) -> None:
        grid, order = machine.grid, machine.order
        if semantics & _BUFFER_MEMORY:
            order.fence(machine.lanes)
        if execution > WORKGROUP_SCOPE:
            order.subgroup_barrier(machine.lanes)
            return
        require_all(machine, grid.group_lanes, grid.group_size, f"the barrier{at_line(each)}")
        order.group_barrier(machine.lanes)
        if len(machine.lanes) * grid.group_lanes == machine.width * grid.group_size:
            for memory in machine.shared:
                machine.races[memory].settle()

    return run


EFFECTS: dict[str, Effect] = {
    "OpFunctionCall": _call,
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": lambda *_: lambda machine: machine.order.fence(machine.lanes),
}
