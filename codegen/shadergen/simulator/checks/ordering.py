"""Which accesses of a batch happen before which, by barriers, and by fences with atomics.

A record of an access holds its event above the number of its invocation. Events count up.
"""

from __future__ import annotations

import numpy as np

from shadergen.simulator.grid import Grid
from shadergen.simulator.types import Array

INVOCATION = 0xFFFFFFFF


class Ordering:
    """Each array has, for each lane of the batch, the last event before such a thing."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.places = [""]  # by event: the line of the access
        self._events: dict[str, int] = {}
        # By workgroup: the last event before a fence that an atomic has followed.
        self._released: Array | None = None

    def begin(self, first: int, lanes: int) -> None:
        """A batch, whose first lane has this number."""
        self.first = first
        self._group, self._subgroup, self._fence, self._atomic = np.zeros((4, lanes), np.int64)
        self._has_subgroup_barriers = False

    def event(self, place: str) -> int:
        if place not in self._events:
            self._events[place] = len(self.places)
            self.places.append(place)
        return self._events[place]

    def _now(self) -> int:
        self._events.clear()
        return len(self.places) - 1

    def group_barrier(self, lanes: Array) -> None:
        self._group[lanes] = self._now()
        if self._released is not None:
            width = self.grid.group_lanes
            self._atomic[lanes] = self._atomic.reshape(-1, width).max(axis=1)[lanes // width]

    def subgroup_barrier(self, lanes: Array) -> None:
        self._subgroup[lanes] = self._now()
        self._has_subgroup_barriers = True

    def fence(self, lanes: Array) -> None:
        self._fence[lanes] = self._now()

    def atomic(self, lanes: Array) -> None:
        """It may release what came before a fence, and acquire what others released.

        Which atomic sees which is not followed, so this orders too much and never too little.
        """
        self._atomic[lanes] = self._now()
        if self._fence.any():
            width = self.grid.group_lanes
            groups = (lanes + self.first) // width
            fenced = self._fence.reshape(-1, width).max(axis=1)[lanes // width]
            if self._released is None:
                self._released = np.zeros(np.prod(self.grid.groups), np.int64)
            self._released[groups] = np.maximum(self._released[groups], fenced)

    def unordered(self, records: Array, lanes: Array) -> Array:
        """Whether each access is one that the lane of its column has not waited for."""
        others, events = (records & INVOCATION) - self.first, records >> 32
        open_ = (others != lanes) & (events > 0)
        if not open_.any():
            return np.asarray(open_)
        width, size = self.grid.group_lanes, self.grid.subgroup_size
        open_ &= (others // width != lanes // width) | (events > self._group[lanes])
        if self._has_subgroup_barriers:
            passed = np.minimum(self._subgroup[lanes], self._subgroup.take(others, mode="clip"))
            open_ &= (others // size != lanes // size) | (events > passed)
        if self._released is not None:
            released = self._released[(others + self.first) // width]
            open_ &= events > np.minimum(released, self._atomic[lanes])
        return np.asarray(open_)
