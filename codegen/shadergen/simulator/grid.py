"""The invocations of a dispatch. They are numbered through, workgroup by workgroup."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.types import Array


def _coordinates(number: Any, sizes: Sequence[int]) -> list[Any]:
    return [number % sizes[0], number // sizes[0] % sizes[1], number // (sizes[0] * sizes[1])]


def ballot(bits: Array) -> Array:
    """A row for each lane of a subgroup becomes the four words of a mask."""
    padded = np.zeros((bits.shape[1], 128), bool)
    padded[:, : len(bits)] = bits.T
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint32).T


class Grid(NamedTuple):
    groups: tuple[int, ...]
    local_size: tuple[int, ...]
    subgroup_size: int  # 1 for a shader that knows nothing of subgroups

    @property
    def group_size(self) -> int:
        return math.prod(self.local_size)

    @property
    def group_lanes(self) -> int:
        """Whole subgroups. The lanes that fill the last one are never active."""
        return self.group_size + -self.group_size % self.subgroup_size

    def name(self, number: int) -> str:
        group, local = divmod(int(number), self.group_lanes)
        return (
            f"invocation {_spell(local, self.local_size)} of workgroup {_spell(group, self.groups)}"
        )

    def built_in(self, name: str, numbers: Array) -> Array:
        size = self.subgroup_size
        group, local = np.divmod(numbers, self.group_lanes)
        group_id = np.array(
            _coordinates(group[:1] if group[0] == group[-1] else group, self.groups)
        )
        local_id = np.array(_coordinates(local, self.local_size))
        rows: Any
        match name:
            case "NumWorkgroups":
                rows = np.c_[list(self.groups)]
            case "WorkgroupId":
                rows = group_id
            case "LocalInvocationId":
                rows = local_id
            case "GlobalInvocationId":
                rows = group_id * np.c_[list(self.local_size)] + local_id
            case "LocalInvocationIndex":
                rows = [local]
            case "SubgroupSize":
                rows = [[size]]
            case "NumSubgroups":
                rows = [[self.group_lanes // size]]
            case "SubgroupId":
                rows = [local // size]
            case "SubgroupLocalInvocationId":
                rows = [local % size]
            case _ if name in _MASKS:
                rows = ballot(_MASKS[name](np.c_[:size], local % size))
            case _:
                raise NotSimulated(f"the built-in {name}")
        return np.array(rows).astype(np.uint32)


_MASKS = {
    "SubgroupEqMask": np.equal,
    "SubgroupGeMask": np.greater_equal,
    "SubgroupGtMask": np.greater,
    "SubgroupLeMask": np.less_equal,
    "SubgroupLtMask": np.less,
}


def _spell(number: int, sizes: Sequence[int]) -> str:
    return str(number) if math.prod(sizes[1:]) == 1 else str(tuple(_coordinates(number, sizes)))
