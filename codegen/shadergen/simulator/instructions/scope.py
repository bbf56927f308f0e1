"""What the modules of this package share.

Each has tables from an instruction's name to its meaning. A `Computation` gives a value from its
operands alone. An effect needs the machine: it reaches memory or other lanes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadergen.simulator.declarations import Declarations
from shadergen.simulator.machine import Action, Routine
from shadergen.simulator.memory import Pointee
from shadergen.simulator.types import Array, ValueType, signed, unsigned
from shadergen.spirv.code import Instruction

Function = Callable[..., Array]


class Computation(NamedTuple):
    compute: Function
    undefined: Function | None = None  # of the operands: which numbers have no result
    why: str = ""
    # The result's marks, from the operands' values and marks. By default, any of those marks.
    spread: Callable[[Sequence[Array], Sequence[Array]], Array] | None = None


class Scope(NamedTuple):
    declared: Declarations
    routines: dict[int, Routine]

    def pointee(self, pointer: int, user: Instruction) -> Pointee:
        return self.declared.pointee(pointer)._replace(at=at_line(user))


# From the result's type, the operands' types, and the numbers that follow the operands.
Maker = Callable[[ValueType, Sequence[ValueType], Sequence[int]], Computation]
Effect = Callable[[Scope, Instruction], Action]


def at_line(each: Instruction) -> str:
    return f" at {each.line}" if each.line else ""


def on_signed(function: Function) -> Function:
    def compute(*operands: Array) -> Array:
        result = function(*map(signed, operands))
        return unsigned(result) if result.dtype.kind == "i" else result

    return compute
