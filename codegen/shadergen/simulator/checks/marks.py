"""Values that nothing has set, and results that SPIR-V leaves undefined.

Such a value has a mark, which every result of it inherits. Only a marked output, branch or index is
a fault. A mark holds the number of its origin and of the invocation; a sound number's is 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shadergen.diagnostics import KernelFault
from shadergen.simulator.grid import Grid
from shadergen.simulator.types import Array

UNSET = 1  # of memory that nothing has written. The load that finds it is the origin.


class MarkOrigin(NamedTuple):
    shader: str
    grid: Grid
    deed: str  # what the shader does, with its line


class Origins:
    def __init__(self) -> None:
        self._numbers: dict[MarkOrigin, int] = {}

    def marks(self, origin: MarkOrigin, invocations: Array) -> Array:
        return invocations + (self._numbers.setdefault(origin, len(self._numbers) + 1) << 32)

    def fault(self, mark: int, use: str) -> KernelFault:
        shader, grid, deed = list(self._numbers)[(mark >> 32) - 1]
        return KernelFault(f"{shader} {deed}, in {grid.name(mark & 0xFFFFFFFF)}, and {use}")


def fit(marks: Array, count: int) -> Array:
    """An operand's marks, as those of a result with `count` rows."""
    if len(marks) == count:
        return marks
    if count % len(marks) == 0:
        return marks.repeat(count // len(marks), axis=0)
    groups = count if len(marks) % count == 0 else 1
    return fit(np.asarray(marks.reshape(groups, -1, marks.shape[1]).max(axis=1)), count)
