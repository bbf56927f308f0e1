"""Keeps the cores busy with as few compiler processes as will do.

A process spends as long on starting as on some 25 shaders. The pool has no threads: the build
polls it between renderings, which is how rendering, compiling and reflection overlap.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.toolchain import dialogue
from shadergen.toolchain.batch import Batch, Order, Task
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.processes import Processes

_SMALLEST_BATCH = 12
_GATHER_SECONDS = 0.05  # while rendering goes on, how long a task waits for company
_POLL_SECONDS = 0.004
_OPTIMIZER_COST = 4
_MOST_BREAKDOWNS = 4  # after these it is the compiler that is at fault, not a shader


class Pool:
    def __init__(
        self,
        compiler: Compiler,
        slots: int,
        seconds: int,
        done: Callable[[str, Job, Outcome], None],
    ) -> None:
        self._compiler = compiler
        self._slots = slots
        self._seconds = seconds
        self._done = done
        self._cleanup = ExitStack()
        self._waiting: defaultdict[Flags, list[Task]] = defaultdict(list)
        self._waiting_since = 0.0
        self._again: list[Order] = []
        self._running: list[Batch] = []
        self._staged: set[str] = set()
        self._next_poll = 0.0
        self._breakdowns = 0

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _processes(self) -> Processes:
        return self._cleanup.enter_context(Processes())

    def submit(self, key: str, job: Job) -> None:
        if not self._waiting:
            self._waiting_since = time.monotonic()
        size = sum(len(file.text) for file in (job.source, *job.headers)) + 2000
        cost = size * (1 if job.flags.optimize == "none" else _OPTIMIZER_COST)
        self._waiting[job.flags].append(Task(key, job, cost))

    def poll(self) -> None:
        """Do what can be done without waiting. One core is left to the caller."""
        now = time.monotonic()
        if now >= self._next_poll:
            self._next_poll = now + _POLL_SECONDS
            self._collect()
            if now - self._waiting_since >= _GATHER_SECONDS:
                self._fill(max(self._slots - 1, 1))

    def flush(self) -> None:
        """Few or no more tasks will come, so every core may compile."""
        self._fill(self._slots)

    def drain(self) -> None:
        while self._running or self._again or self._waiting:
            self.flush()
            time.sleep(_POLL_SECONDS)
            self._collect()

    def _collect(self) -> None:
        for batch in list(self._running):
            for task, outcome in batch.collect():
                self._done(task.key, task.job, outcome)
            if batch.over:
                self._running.remove(batch)
                self._again += reversed(batch.again)
                self._breakdowns += batch.breakdown

    def _fill(self, slots: int) -> None:
        if self._breakdowns >= _MOST_BREAKDOWNS:
            self._again.clear()
            self._waiting.clear()
        while len(self._running) < slots and (self._again or self._waiting):
            order = self._again.pop() if self._again else Order(self._take())
            folder = self._stage(order)
            self._running.append(
                Batch(order, self._compiler, folder, self._processes, self._seconds)
            )

    def _take(self) -> list[Task]:
        """A fair share of all that is left. Small groups go first: the large ones can even out."""
        if self._compiler.batches:
            costs = {flags: sum(t.cost for t in tasks) for flags, tasks in self._waiting.items()}
            running = sum(task.cost for batch in self._running for task in batch.remaining)
            flags = min(costs, key=costs.__getitem__)
            tasks = self._waiting.pop(flags)
            share = (sum(costs.values()) + running) / self._slots / costs[flags]
            count = max(round(share * len(tasks)), _SMALLEST_BATCH)
            if len(tasks) - count < _SMALLEST_BATCH:
                count = len(tasks)
            widest = max(len(task.job.source.name) for task in tasks) + len(dialogue.SEPARATOR) + 2
            count = min(count, dialogue.room_for_names(self._compiler) // widest)
        else:
            (flags, tasks), count = self._waiting.popitem(), 1
        # Neighbours cost alike, so an even pick balances better than any estimate.
        picked = {index * len(tasks) // count for index in range(count)}
        if rest := [task for index, task in enumerate(tasks) if index not in picked]:
            self._waiting[flags] = rest
        return [tasks[index] for index in sorted(picked)]

    def _stage(self, order: Order) -> Path:
        root = self._processes.folder
        folder = root / "-".join(map(str, order.tasks[0].job.flags))
        folder.mkdir(exist_ok=True)
        for _, job, _ in order.tasks:
            _write(folder, job.source.name, dialogue.source_text(self._compiler, job))
            for header in job.headers:
                if header.name not in self._staged:
                    self._staged.add(header.name)
                    _write(root, header.name, header.text)
        return folder


def _write(folder: Path, name: str, text: str) -> None:
    with open(os.path.join(folder, name), "wb") as file:
        file.write(text.encode("utf-8", "replace"))
