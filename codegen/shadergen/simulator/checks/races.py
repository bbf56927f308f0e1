"""Two invocations reach one place, one of them writes, and nothing orders them.

In a buffer, writes of the same bits are no race: kernels commonly set a flag or a result so. In
shared memory they are one, as for Khronos's validation layer.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shadergen.diagnostics import KernelFault
from shadergen.simulator.checks.ordering import INVOCATION, Ordering
from shadergen.simulator.checks.shadow import Shadow
from shadergen.simulator.types import Array

READS, WRITES = "reads it", "writes it"
ATOMIC_READS, ATOMICS = "reads it atomically", "changes it atomically"
_CONFLICTS = {
    READS: (WRITES, ATOMICS),
    WRITES: (READS, WRITES, ATOMIC_READS, ATOMICS),
    ATOMIC_READS: (WRITES,),
    ATOMICS: (READS, WRITES),
}
_MOST_WAITING = 2**20  # numbers


class Access(NamedTuple):
    kind: str
    elements: Array  # in units of the width; a column for each of the lanes, or one for all
    width: int
    lanes: Array
    event: int
    name: str  # of the variable


class _History:
    """The accesses of one kind. Of those to one place that nothing orders, it keeps the lowest and
    the highest invocation's: whoever has waited for both has waited for all between them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._shadow: Shadow | None = None
        self._waiting: list[Access] = []  # most are never asked for, so they are entered late
        self._load = 0

    def add(self, access: Access, order: Ordering) -> None:
        self._waiting.append(access)
        self._load += max(access.elements.size, len(access.lanes), 100)
        if self._load > _MOST_WAITING:
            self.enter(order)

    def forget(self) -> None:
        self._waiting, self._load = [], 0

    def enter(self, order: Ordering) -> Shadow:
        shadow = self._shadow = self._shadow or Shadow(self._size, 2)
        for _, elements, width, lanes, event, _ in self._waiting:
            cells = shadow.cells(elements, width)
            if cells.shape[2] != len(lanes):
                cells = cells.repeat(len(lanes), axis=2)
            numbers = lanes + order.first
            new, old = numbers + (event << 32), shadow.layers.take(cells, axis=1)
            stays, theirs = order.unordered(old, lanes), old & INVOCATION
            low = np.where(stays[0] & (theirs[0] < numbers), old[0], new)
            high = np.where(stays[1] & (theirs[1] > numbers), old[1], new)
            shadow.layers[0].put(cells[..., ::-1], low[..., ::-1])  # the last one stays
            shadow.layers[1].put(cells, high)
        self.forget()
        return shadow

    def records(self, access: Access, order: Ordering) -> Array:
        shadow = self.enter(order)
        cells = shadow.cells(access.elements, access.width)
        return shadow.layers.take(cells, axis=1)


class RaceDetector:
    """Of one memory, in one dispatch."""

    def __init__(self, shader: str, size: int, order: Ordering, is_shared: bool) -> None:
        self._shader, self._size, self._order, self._is_shared = shader, size, order, is_shared
        self._histories = {kind: _History(size) for kind in _CONFLICTS}
        self._recent: set[str] = set()  # the kinds of which an access may still be unordered

    def check(self, access: Access, changes: Array | None = None) -> None:
        """`changes`: for a write, which numbers get other bits."""
        order = self._order
        for kind in _CONFLICTS[access.kind]:
            if kind in self._recent:
                records = self._histories[kind].records(access, order)
                clashes = order.unordered(records, access.lanes)
                if kind == WRITES and changes is not None and not self._is_shared:
                    clashes = clashes & changes
                if clashes.any():
                    at = np.unravel_index(clashes.argmax(), clashes.shape)
                    record = int(np.broadcast_to(records, clashes.shape)[at])
                    raise self._fault(kind, record, access, int(at[-1]))
        self._recent.add(access.kind)
        self._histories[access.kind].add(access, order)

    def check_outcome(self, access: Access, lost: Array) -> None:
        """`lost`: the numbers of a write that another lane has replaced in the same instruction."""
        if self._is_shared:
            writers = np.empty(self._size // access.width, np.int32)
            writers.put(access.elements, np.broadcast_to(access.lanes, access.elements.shape))
            lost = writers.take(access.elements) != access.lanes
        if lost.any():
            row, column = np.argwhere(lost)[0]
            rivals = (access.elements == access.elements[row, column]) & ~lost
            number = int(access.lanes[rivals.any(axis=0).argmax()]) + self._order.first
            raise self._fault(WRITES, access.event << 32 | number, access, int(column))

    def settle(self) -> None:
        """All that can reach this memory have met at a barrier."""
        for kind in self._recent:
            self._histories[kind].forget()
        self._recent.clear()

    def end_batch(self) -> None:
        for kind in self._recent:
            self._histories[kind].enter(self._order)

    def _fault(self, kind: str, record: int, access: Access, column: int) -> KernelFault:
        order, grid = self._order, self._order.grid
        first, second = record & INVOCATION, int(access.lanes[column]) + order.first
        together = first // grid.group_lanes == second // grid.group_lanes
        return KernelFault(
            f"{self._shader} has a race on '{access.name}': "
            f"{grid.name(first)} {kind}{order.places[record >> 32]}, and "
            f"{grid.name(second)} {access.kind}{order.places[access.event]}"
            + (", with no barrier() between them" if together else "")
        )
