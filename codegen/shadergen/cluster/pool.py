"""Sends a build's tasks to a cluster in batches. What the cluster does not do runs locally."""

from __future__ import annotations

import itertools
import json
import pickle
import time
from collections.abc import Callable

from shadergen.cluster.tasks import Compile, Optimize, Reply, Unfit, portable
from shadergen.diagnostics import Diagnostic, some, without_credentials
from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.model.settings import Settings
from shadergen.storage import own_fingerprint
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.pool import Done, Pool
from shadergen.toolchain.sidecar import Extra, Failure, Sidecar

Task = Compile | Optimize

_EXTRA = Extra("cluster", "distributed", '"dask[distributed]"')
# Each is about a fifth of a second of work, against some milliseconds that Dask spends on it.
_BATCH_SIZES = {Compile: 48, Optimize: 12}
_GATHER_SECONDS = 0.25  # while rendering goes on, how long a task waits for company
_PAUSE_SECONDS = 0.02


class ClusterPool:
    def __init__(self, local: Pool, compiler: Compiler, settings: Settings) -> None:
        self.used: set[str] = set()  # the workers that did a batch
        self._local, self._compiler, self._settings = local, compiler, settings
        address = settings.cluster
        self._name = without_credentials(address if "://" in address else f"tcp://{address}")
        self._sidecar: Sidecar | None = None
        self._numbers = itertools.count()
        self._done: dict[str, Done] = {}
        self._waiting: dict[type[Task], list[Task]] = {}
        self._waiting_since = 0.0
        self._sent: dict[int, list[Task]] = {}
        self._last_progress = 0.0
        self._unfit: dict[str, list[str]] = {}  # a cause → the workers
        self._problem = ""  # of the first batch that came back undone
        self._lost = ""  # why the cluster gets nothing more

    def close(self) -> None:
        """The scheduler cancels the batches of a client that has gone."""
        if self._sidecar:
            self._sidecar.close()
        self._local.close()

    def compile(self, key: str, job: Job, done: Done) -> None:
        self._add(Compile(key, portable(job)), done)

    def optimize(self, key: str, flags: Flags, plain: bytes, done: Done) -> None:
        self._add(Optimize(key, flags, plain), done)

    def poll(self) -> None:
        self._collect()
        if time.monotonic() - self._waiting_since >= _GATHER_SECONDS:
            self._send_all()
        self._local.poll()

    def drain(self, until: Callable[[], bool]) -> None:
        def step() -> bool:
            self._collect()
            self._send_all()
            return until()

        while not step():
            self._local.drain(step)
            if not (self._sent or self._waiting or self._local):
                return
            self._collect(_PAUSE_SECONDS)

    def warnings(self) -> list[Diagnostic]:
        found = []
        for cause, workers in self._unfit.items():
            message = f"{cause}, so it was not used: {some(sorted(workers))}"
            hint = "all machines need one version of shadergen, and one compiler"
            if self._settings.compiler != "pinned":
                hint += ", as with --compiler pinned"
            found.append(Diagnostic(message, hint=hint, severity="warning"))
        if self._lost or self._problem:
            what = f"was given up: {self._lost}" if self._lost else f"failed: {self._problem}"
            message = f"the cluster {self._name} {what}"
            hint = "this machine compiled what was left"
            found.append(Diagnostic(message, hint=hint, severity="warning"))
        return found

    def _open(self) -> Sidecar:
        if self._sidecar is None:
            _EXTRA.require("--cluster")
            settings, compiler = self._settings, self._compiler
            needs = {
                "shadergen": own_fingerprint(),
                "identity": compiler.identity,
                "path": compiler.path,
                "pinned": settings.compiler == "pinned",
                "seconds": settings.limits.compile_seconds,
            }
            self._sidecar = Sidecar("shadergen.cluster.client", _EXTRA.is_imported)
            first = (settings.cluster, settings.limits.network_seconds, json.dumps(needs))
            self._sidecar.send(first)
        return self._sidecar

    def _add(self, task: Task, done: Done) -> None:
        if self._lost:
            task.start(self._local, done)
            return
        self._open()
        if not self._waiting:
            self._waiting_since = time.monotonic()
        self._done[task.key] = done
        batch = self._waiting.setdefault(type(task), [])
        batch.append(task)
        if len(batch) >= _BATCH_SIZES[type(task)]:
            self._send(self._waiting.pop(type(task)))

    def _send_all(self) -> None:
        while self._waiting:
            self._send(self._waiting.popitem()[1])

    def _send(self, batch: list[Task]) -> None:
        if not self._sent:
            self._last_progress = time.monotonic()
        number = next(self._numbers)
        self._sent[number] = batch
        self._open().send((number, pickle.dumps(batch)))

    def _collect(self, seconds: float = 0) -> None:
        for answer in self._open().answers(seconds) if self._sent else ():
            if isinstance(answer, Failure):
                answer.raise_if_set_up_wrongly(f"the cluster {self._name}")
                self._give_up(answer.cause)
                return
            if isinstance(answer, Unfit):
                self._unfit.setdefault(answer.cause, []).append(answer.worker)
            else:
                self._last_progress = time.monotonic()
                self._settle(answer)
        # Its workers may be paused, frozen, or taken up by others' tasks.
        limits = self._settings.limits
        longest = limits.network_seconds + limits.compile_seconds
        if self._sent and time.monotonic() > self._last_progress + longest:
            both = "`network_seconds` and `compile_seconds` together"
            self._give_up(f"it finished no batch within {both}, {longest} s")

    def _settle(self, reply: Reply) -> None:
        outcomes: dict[str, Outcome] = pickle.loads(reply.outcomes) if reply.outcomes else {}
        self._problem = self._problem or reply.problem
        if outcomes:
            self.used.add(reply.worker)
        for task in self._sent.pop(reply.number):
            outcome, done = outcomes.get(task.key), self._done.pop(task.key)
            if outcome and _is_final(task, outcome):
                done(outcome)
            else:  # it may be the worker's fault, which must not fail the build or change its bytes
                task.start(self._local, done)

    def _give_up(self, cause: str) -> None:
        self._lost = cause
        self._open().close()
        for batch in (*self._sent.values(), *self._waiting.values()):
            for task in batch:
                task.start(self._local, self._done.pop(task.key))
        self._sent.clear()
        self._waiting.clear()


def _is_final(task: Task, outcome: Outcome) -> bool:
    """Code is, and so are the errors of a source. A failure to optimize would leave it plain."""
    only_compiles = isinstance(task, Compile) and task.job.flags.optimize == "none"
    return bool(outcome.spirv) or (only_compiles and not outcome.interrupted)
