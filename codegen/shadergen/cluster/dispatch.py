"""Has a Dask cluster compile jobs, and gives the cache entries that it made."""

from __future__ import annotations

import json
import math
import pickle
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, some, without_credentials
from shadergen.model.jobs import Job
from shadergen.model.settings import Settings
from shadergen.storage import own_fingerprint
from shadergen.toolchain.find import Compiler
from shadergen.workers.sidecar import Extra, Sidecar
from shadergen.workers.worker import WorkerLost

_EXTRA = Extra("cluster", "distributed", '"dask[distributed]"', "--cluster")
# At least a fifth of a second of work, against some milliseconds that Dask spends on a batch.
_BATCH_SIZES = range(16, 49)


class ClusterResults(NamedTuple):
    """What came of the batches."""

    entries: dict[str, bytes]
    used: set[str]  # the workers that did one
    unfit: dict[str, str]  # a worker that was passed over → why
    problems: list[str]  # each follows the cluster's name; the last is the worst


class Cluster:
    def __init__(self, settings: Settings, compiler: Compiler) -> None:
        self.workers = 0  # that compiled something
        self.warnings: list[Diagnostic] = []
        address = settings.cluster
        self._name = without_credentials(address if "://" in address else f"tcp://{address}")
        self._is_pinned = settings.compiler == "pinned"
        needs = {
            "shadergen": own_fingerprint(),
            "identity": compiler.identity,
            "path": compiler.path,
            "pinned": self._is_pinned,
            "seconds": settings.limits.compile_seconds,
        }
        about = (address, self._name, settings.limits, json.dumps(needs))
        self._sidecar = Sidecar(_EXTRA, "shadergen.cluster.client:ClusterClient", *about)

    def close(self) -> None:
        """The scheduler cancels the batches of a client that has gone."""
        self._sidecar.close()

    def compile(self, jobs: Sequence[Job], smallest: int) -> dict[str, bytes]:
        count = math.ceil(len(jobs) / min(max(smallest, _BATCH_SIZES[0]), _BATCH_SIZES[-1]))
        ends = [len(jobs) * number // count for number in range(count + 1)]
        batches = [pickle.dumps(jobs[start:end]) for start, end in pairwise(ends)]
        try:
            results: ClusterResults = self._sidecar.call("compile", batches)
        except WorkerLost:
            results = ClusterResults({}, set(), {}, ["was given up: its process ended"])
        self.workers = len(results.used)
        for cause in dict.fromkeys(results.unfit.values()):
            workers = sorted(worker for worker, why in results.unfit.items() if why == cause)
            hint = "all machines need one version of shadergen, and one compiler"
            hint += "" if self._is_pinned else ", as with --compiler pinned"
            self._warn(f"{cause}, so it was not used: {some(workers)}", hint)
        for problem in results.problems[-1:]:
            self._warn(f"the cluster {self._name} {problem}", "this machine compiled what was left")
        return results.entries

    def _warn(self, message: str, hint: str) -> None:
        self.warnings.append(Diagnostic(message, hint=hint, severity="warning"))
