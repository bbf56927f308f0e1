"""Runs a kernel's blocks for one batch of workgroups, with all its lanes in step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from shadergen.diagnostics import KernelFault
from shadergen.simulator.checks.marks import UNSET, MarkOrigin, Origins, fit
from shadergen.simulator.checks.ordering import Ordering
from shadergen.simulator.checks.races import Access, RaceDetector
from shadergen.simulator.errors import TooManySteps
from shadergen.simulator.memory import ByteMemory, Marked, Pointee
from shadergen.simulator.types import Array
from shadergen.spirv.code import Line

MOST_STEPS = 4_000_000
Mask = Array | None  # the lanes that are active; None if all are
Action = Callable[["Machine"], None]
Exit = Callable[["Machine"], Iterable[tuple[int, Mask]]]  # the blocks to which the lanes go on


class Operation(NamedTuple):
    run: Action
    ids: tuple[int, ...]  # its result and operands
    carry: Action  # runs first if one of them has marks, to give the result its own


@dataclass(eq=False)
class BasicBlock:
    operations: list[Operation]
    exit: Exit
    live: frozenset[int]
    results: frozenset[int]
    lines: frozenset[Line]
    at: str
    has_run: bool = False


@dataclass(eq=False)
class Routine:
    parameters: list[int]
    returned: int  # the variable for its result
    blocks: list[BasicBlock] = field(default_factory=list)
    needs: dict[tuple[int, ...], frozenset[int]] = field(default_factory=dict)  # by waiting blocks


class Machine:
    def __init__(
        self,
        shader: str,
        order: Ordering,
        origins: Origins,
        races: dict[ByteMemory, RaceDetector],
        numbers: Array,
    ) -> None:
        """`numbers` has the invocation of each lane."""
        self.shader, self.grid, self.order, self.races = shader, order.grid, order, races
        self.numbers, self.width, self._origins = numbers, len(numbers), origins
        self.values: dict[int, Any] = {}
        self.marks: dict[int, Array] = {}  # only of the values that have some
        self.shared: list[ByteMemory] = []
        self.steps = 0
        self.active: Mask = None
        if self.grid.group_lanes != self.grid.group_size:
            self.active = numbers % self.grid.group_lanes < self.grid.group_size
        self.needed: frozenset[int] = frozenset()  # what the lanes that wait may still read
        self._all = np.arange(self.width)
        self._listed: tuple[Mask, Array] = (None, self._all)

    def call(self, routine: Routine, arguments: Iterable[Marked]) -> Marked:
        """The lanes that wait at the earliest block run next."""
        for parameter, (value, marks) in zip(routine.parameters, arguments, strict=True):
            self.set(parameter, value, marks)
        outer, blocks, marked = (self.active, self.needed), routine.blocks, self.marks.keys()
        waiting = {0: self.active}
        while waiting:
            block = blocks[index := min(waiting)]
            self.active = waiting.pop(index)
            if (needed := routine.needs.get(others := tuple(waiting))) is None:
                needed = routine.needs[others] = frozenset().union(
                    *(blocks[n].live for n in others)
                )
            self.needed = needed
            kept = [(n, self.get(n)) for n in needed & block.results] if needed else ()
            for run, ids, carry in block.operations:
                if marked and not marked.isdisjoint(ids):
                    carry(self)
                run(self)
            for target, mask in block.exit(self):
                if target in waiting:
                    mask = mask | waiting[target]  # type: ignore[operator]
                    mask = None if np.count_nonzero(mask) == self.width else mask
                waiting[target] = mask
            for result, old in kept:
                self._restore(result, *old)
            block.has_run = True
            self.steps += len(block.operations) + 1
            if self.steps > MOST_STEPS:
                where = f"{self.grid.name(self.numbers[self.lanes[0]])} is still{block.at}"
                where = where if block.at else f"{where} running"
                raise TooManySteps(f"{self.shader} hung: after {MOST_STEPS:,} steps, {where}")
        self.active, self.needed = outer
        variable = self.values[routine.returned][0]
        return variable.values, variable.marks

    def _restore(self, result: int, old: Any, old_marks: Array | None) -> None:
        """Lanes that have left a loop keep what their last pass computed."""
        assert self.active is not None
        new, marks = self.values[result], self.marks.get(result)
        if type(new) is tuple:
            self.values[result] = new[0], np.where(self.active[None], new[1], old[1])
        elif isinstance(new, np.ndarray):
            self.values[result] = np.where(self.active, new, old)
        if marks is not None or old_marks is not None:
            pair = (0 if each is None else each for each in (marks, old_marks))
            self.marks[result] = np.where(self.active, *pair)

    def get(self, value: int) -> Marked:
        return self.values[value], self.marks.get(value)

    def set(self, result: int, value: Any, marks: Array | None) -> None:
        self.values[result] = value
        if marks is not None and self.any_active(marks):
            self.marks[result] = marks
        else:
            self.marks.pop(result, None)

    @contextmanager
    def only(self, mask: Array) -> Iterator[None]:
        """Some of the active lanes; at least one."""
        outer, self.active = self.active, mask
        yield
        self.active = outer

    @property
    def mask(self) -> Array:
        return np.ones(self.width, bool) if self.active is None else self.active

    @property
    def lanes(self) -> Array:
        """The active ones."""
        if self.active is None:
            return self._all
        if self._listed[0] is not self.active:
            self._listed = (self.active, self.active.nonzero()[0])
        return self._listed[1]

    def of_active(self, values: Array) -> Array:
        shared = self.active is None or values.shape[1] == 1
        return values if shared else values.take(self.lanes, axis=1)

    def for_each_active(self, values: Array) -> Array:
        if values.shape[1] == 1:
            return values.repeat(len(self.lanes), axis=1)
        return self.of_active(values)

    def any_active(self, values: Array) -> bool:
        return bool(np.count_nonzero(values) and np.count_nonzero(self.of_active(values)))

    def first(self, flags: Array) -> tuple[int, int]:
        """The row and the lane of the first flag that is set in an active lane."""
        column, row = np.argwhere(self.of_active(flags).T)[0]
        return int(row), int(self.lanes[column])

    def fault(self, deed: str, lane: int, detail: str = "") -> KernelFault:
        return KernelFault(f"{self.shader} {deed}, in {self.grid.name(self.numbers[lane])}{detail}")

    def new_marks(self, deed: str) -> Array:
        return self._origins.marks(MarkOrigin(self.shader, self.grid, deed), self.numbers)

    def mark(self, result: int, where: Array, deed: str) -> None:
        """Those numbers of a result are undefined."""
        if self.any_active(where):
            new = np.where(fit(where, len(self.values[result])), self.new_marks(deed), 0)
            old = self.marks.get(result)
            self.marks[result] = new if old is None else np.where(old, old, new)

    def loaded(self, result: int, value: Array, marks: Array | None, pointee: Pointee) -> None:
        self.values[result] = value
        if marks is not None and self.any_active(marks):
            what = f"'{pointee.name}'" if pointee.name else "a variable"
            new = self.new_marks(f"reads {what} before it is set{pointee.at}")
            self.marks[result] = np.where(marks == UNSET, new, marks)

    def require_set(self, value: int, use: str) -> None:
        marks = self.marks.get(value)
        if marks is not None and self.any_active(marks):
            row, lane = self.first(marks)
            raise self._origins.fault(int(marks[row, lane % marks.shape[1]]), use)

    def watch(self, memory: ByteMemory) -> RaceDetector:
        if memory not in self.races:
            size, is_shared = len(memory.data), memory in self.shared
            self.races[memory] = RaceDetector(self.shader, size, self.order, is_shared)
        return self.races[memory]

    def access(self, kind: str, elements: Array, width: int, pointee: Pointee) -> Access:
        return Access(kind, elements, width, self.lanes, self.order.event(pointee.at), pointee.name)
