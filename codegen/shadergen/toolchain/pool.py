"""Keeps the cores busy with as few compiler processes as will do.

A process spends as long on starting as on some 25 shaders. The pool has no threads: the build
polls it between renderings, which is how rendering, compiling and reflection overlap.
"""

from __future__ import annotations

import os
import select
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.spirv.module import is_whole
from shadergen.toolchain import half_constants
from shadergen.toolchain.batch import Batch, Order, Task
from shadergen.toolchain.optimizer import Request
from shadergen.toolchain.optimizer_queue import OptimizerQueue
from shadergen.toolchain.session import JOBS_PER_START, Session
from shadergen.toolchain.staging import Staging
from shadergen.toolchain.warm_batch import WarmBatch

_SMALLEST_BATCH = 12  # for a process of its own
_GATHER_SECONDS = 0.05  # while rendering goes on, how long a task waits for company
_POLL_SECONDS = 0.004
_LAST_POLL_SECONDS = 0.0005  # when a batch is about to end
_OPTIMIZER_COST = 4
_MOST_BREAKDOWNS = 4  # after these it is the compiler that is at fault, not a shader

Done = Callable[[Outcome], None]


class Workers(Protocol):
    """Where a build's tasks run: a `Pool`, or a cluster."""

    def compile(self, key: str, job: Job, done: Done) -> None: ...

    def optimize(self, key: str, flags: Flags, plain: bytes, done: Done) -> None: ...

    def poll(self) -> None: ...

    def drain(self, until: Callable[[], bool]) -> None: ...

    def close(self) -> None: ...


class Pool:
    def __init__(self, session: Session, slots: int, seconds: int) -> None:
        self._session = session
        self._compiler = session.compiler
        self._slots = slots
        self._seconds = seconds
        self._done: dict[str, Done] = {}
        self._waiting: defaultdict[Flags, list[Task]] = defaultdict(list)
        self._waiting_since = 0.0
        self._again: list[Order] = []
        self._running: list[Batch | WarmBatch] = []
        self._optimizing = OptimizerQueue(session, seconds)
        self._staging: Staging | None = None
        self._next_poll = 0.0
        self._breakdowns = 0

    def __bool__(self) -> bool:
        """Whether it has work."""
        return bool(self._running or self._again or self._waiting or self._optimizing)

    def close(self) -> None:
        """Only idle processes stay with the session."""
        self._optimizing.close()
        for batch in self._running:
            if isinstance(batch, WarmBatch):
                batch.warm.end()
            else:
                batch.end()
        if self._staging:
            self._staging.clear()

    def compile(self, key: str, job: Job, done: Done) -> None:
        if not self._waiting:
            self._waiting_since = time.monotonic()
        size = sum(len(file.text) for file in (job.source, *job.headers)) + 2000
        cost = size * (1 if job.flags.optimize == "none" else _OPTIMIZER_COST)
        self._waiting[job.flags].append(Task(key, job, cost))
        self._done[key] = done

    def optimize(self, key: str, flags: Flags, plain: bytes, done: Done) -> None:
        """By the compiler's optimizer library. A failure comes without messages."""
        self._optimizing.add(Request(key, flags, plain))
        self._done[key] = done

    def poll(self) -> None:
        """Do what can be done without waiting. One core is left to the caller."""
        now = time.monotonic()
        if now >= self._next_poll:
            self._next_poll = now + _POLL_SECONDS
            self._collect()
            gathered = now - self._waiting_since >= _GATHER_SECONDS
            self._fill(max(self._slots - 1, 1), may_start=gathered)

    def drain(self, until: Callable[[], bool] = lambda: False) -> None:
        """No more tasks will come but from results, so every core may compile."""
        while self:
            self._fill(self._slots, may_start=True)
            if until():
                break
            self._pause()
            self._collect()

    def _pause(self) -> None:
        ending = any(
            isinstance(batch, WarmBatch) and len(batch.remaining) <= 2 for batch in self._running
        )
        seconds = _LAST_POLL_SECONDS if ending else _POLL_SECONDS
        if self._optimizing.busy:
            answers = select.poll()
            for optimizer in self._optimizing.busy:
                answers.register(optimizer, select.POLLIN)
            answers.poll(seconds * 1000)
        else:
            time.sleep(seconds)

    def _collect(self) -> None:
        for batch in list(self._running):
            for task, outcome in batch.collect():
                if isinstance(batch, Batch) and batch.alone:
                    self._done.pop(task.key)(half_constants.with_warning(outcome))
                elif half_constants.suspects(outcome.spirv):
                    self._again.append(Order([task]))
                else:
                    self._done.pop(task.key)(outcome)
            if batch.over:
                self._retire(batch)
        for request, spirv in self._optimizing.collect():
            self._done.pop(request.key)(Outcome(spirv if is_whole(spirv) else None))

    def _retire(self, batch: Batch | WarmBatch) -> None:
        self._running.remove(batch)
        self._again += reversed(batch.again)
        if isinstance(batch, Batch):
            self._breakdowns += batch.breakdown
        elif batch.reusable:
            self._session.keep_compiler(batch.warm)
        else:
            batch.warm.end()

    def _fill(self, slots: int, may_start: bool) -> None:
        """Compiling goes before optimizing, whose small tasks even out the end."""
        if self._breakdowns >= _MOST_BREAKDOWNS:
            self._again.clear()
            self._waiting.clear()
        while len(self._running) + len(self._optimizing.busy) < slots:
            if self._again:
                self._start_plain(self._again.pop())
            elif flags := self._next_flags(may_start):
                self._start(flags)
            else:
                break
        self._optimizing.fill(max(slots - len(self._running), 0))

    def _next_flags(self, may_start: bool) -> Flags | None:
        """Small groups go first: the large ones can even out."""
        ready = [
            flags
            for flags in self._waiting
            if self._session.has_idle(flags) or (may_start and self._is_worth_a_start(flags))
        ]
        return min(ready, key=self._cost, default=None) if len(ready) != 1 else ready[0]

    def _is_worth_a_start(self, flags: Flags) -> bool:
        """A few tasks are done sooner by a warm compiler that is busy now."""
        busy = sum(isinstance(b, WarmBatch) and b.warm.flags == flags for b in self._running)
        return len(self._waiting[flags]) > busy * JOBS_PER_START

    def _cost(self, flags: Flags) -> int:
        return sum(task.cost for task in self._waiting[flags])

    def _start(self, flags: Flags) -> None:
        driver = self._compiler.driver
        if warm := self._session.take_compiler(flags):
            try:
                tasks = self._take(flags, min(self._share(flags, smallest=1), warm.room))
                self._stage().add_headers(task.job for task in tasks)
                self._running.append(WarmBatch(tasks, warm, driver, self._seconds))
            except OSError:
                warm.end()
                raise
        elif driver.batches:
            self._start_plain(Order(self._take(flags, self._share(flags, _SMALLEST_BATCH))))
        else:
            self._start_plain(Order(self._take(flags, 1)))

    def _start_plain(self, order: Order) -> None:
        most = self._most_in_a_command(order.tasks)
        if rest := order.tasks[most:]:
            self._again.append(order._replace(tasks=rest))
            order = order._replace(tasks=order.tasks[:most])
        jobs = [task.job for task in order.tasks]
        self._stage().add_headers(jobs)
        folder = self._stage().add_sources(jobs, self._compiler.driver)
        processes = self._session.processes
        self._running.append(Batch(order, self._compiler, folder, processes, self._seconds))

    def _most_in_a_command(self, tasks: list[Task]) -> int:
        path = self._compiler.path
        if path.lower().endswith((".bat", ".cmd")):
            room = 7_000 - len(path)  # cmd.exe takes 8,191, with what the script adds
        else:
            room = 24_000 if os.name == "nt" else 120_000
        longest = max((task.job.source.name for task in tasks), key=len)
        return room // sum(len(word) + 1 for word in self._compiler.driver.separate([longest]))

    def _share(self, flags: Flags, smallest: int) -> int:
        """How many of these tasks make one core's fair share of all that is left."""
        waiting = len(self._waiting[flags])
        left = sum(map(self._cost, self._waiting))
        left += sum(task.cost for batch in self._running for task in batch.remaining)
        count = max(round(left / self._slots / self._cost(flags) * waiting), smallest)
        return waiting if waiting - count < smallest else count

    def _take(self, flags: Flags, count: int) -> list[Task]:
        tasks = self._waiting.pop(flags)
        # Neighbours cost alike, so an even pick balances better than any estimate.
        picked = {index * len(tasks) // count for index in range(count)}
        if rest := [task for index, task in enumerate(tasks) if index not in picked]:
            self._waiting[flags] = rest
        return [tasks[index] for index in sorted(picked)]

    def _stage(self) -> Staging:
        self._staging = self._staging or Staging(self._session.processes)
        return self._staging
