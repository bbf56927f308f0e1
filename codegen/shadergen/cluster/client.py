"""The cluster's sidecar: a Dask client. Dask itself runs the batch of a lost worker again."""

from __future__ import annotations

import asyncio
import pickle
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

import distributed
from distributed.comm import get_address_host

from shadergen.cluster.dispatch import ClusterResults
from shadergen.cluster.worker import OTHER_SHADERGEN, run_batch
from shadergen.diagnostics import fault
from shadergen.model.settings import Limits
from shadergen.store.causes import cause_of

_WATCH_SECONDS = 0.5
_RUN_BATCH = f"{run_batch.__module__}:{run_batch.__name__}"


class ClusterClient:
    def __init__(self, address: str, name: str, limits: Limits, needs: str) -> None:
        try:
            get_address_host(address)
        except ValueError:
            hint = "give the scheduler's, as tcp://HOST:8786"
            raise fault(f"cannot use the cluster {name}: this is no address", hint=hint) from None
        self._address, self._limits, self._needs = address, limits, needs
        self._limit = f"the limit `network_seconds`, {limits.network_seconds} s"
        self._results = ClusterResults({}, set(), {}, [])
        self._workers: set[str] = set()
        self._is_wanted = True

    def compile(self, batches: Sequence[bytes]) -> ClusterResults:
        # The caller may be in an event loop, as a notebook is.
        with ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(asyncio.run, self._run(batches)).result()
            finally:
                self._is_wanted = False
        return self._results

    async def _run(self, batches: Sequence[bytes]) -> None:
        seconds, problems, theirs = self._limits.network_seconds, self._results.problems, None
        self._dask = distributed.Client(
            self._address, asynchronous=True, set_as_default=False, name="shadergen"
        )
        try:
            await asyncio.wait_for(self._dask, seconds)
            versions = await asyncio.wait_for(self._dask.scheduler.versions(), seconds)
            theirs = versions["packages"].get("distributed")
            cause = await self._watch({asyncio.create_task(self._do(each)) for each in batches})
        except asyncio.TimeoutError:
            cause = f"it did not answer within {self._limit}"
        except Exception as error:
            cause = cause_of(error)
        problems += [f"was given up: {cause}"] if cause else []
        if problems and theirs not in (None, distributed.__version__):
            problems[-1] += (
                f"; its scheduler has Dask {theirs!s:.40} and this machine has "
                f"{distributed.__version__}, but they need the same version"
            )
        with suppress(Exception):
            await asyncio.wait_for(self._dask.close(), 1)

    async def _watch(self, running: set[asyncio.Task[None]]) -> str:
        """Why the cluster is given up, if it is. Dask would let batches wait for ever."""
        limits = self._limits
        longest = limits.network_seconds + limits.compile_seconds
        last_worker = last_batch = time.monotonic()
        while running and self._is_wanted:
            self._workers = set(
                await asyncio.wait_for(self._dask.nthreads(), limits.network_seconds)
            )
            now = time.monotonic()
            last_worker = now if self._workers else last_worker
            if self._workers and self._workers <= self._results.unfit.keys():
                return "none of its workers can be used"
            if now - last_worker > limits.network_seconds:
                return f"it had no worker within {self._limit}"
            if now - last_batch > longest:  # they may be paused, frozen, or busy for others
                both = "`network_seconds` and `compile_seconds` together"
                return f"it finished no batch within {both}, {longest} s"
            done, running = await asyncio.wait(running, timeout=_WATCH_SECONDS)
            last_batch = time.monotonic() if done else last_batch
        return ""

    async def _do(self, batch: bytes) -> None:
        try:
            while not await self._try(batch):
                await asyncio.sleep(_WATCH_SECONDS)
        except Exception as error:
            self._results.problems.insert(0, f"failed: {cause_of(error)}")

    async def _try(self, batch: bytes) -> bool:
        """False if an unfit worker got it."""
        entries, used, unfit, _ = self._results
        # Only a preference, so that no batch is tied to workers that have gone.
        fit = list(self._workers - unfit.keys()) if unfit else []
        place = {"workers": fit, "allow_other_workers": True} if fit else {}
        call = pickle.dumps(_DeferredBatch(self._needs, batch))
        try:
            worker, cause, made = await self._dask.submit(
                pickle.loads, call, key=f"shadergen-{uuid4().hex}", **place
            )
        except ImportError:
            found = await self._dask.run(resolve_name, _RUN_BATCH, on_error="return")
            lacking = [worker for worker, each in found.items() if isinstance(each, ImportError)]
            if not lacking:
                raise
            unfit.update(dict.fromkeys(lacking, OTHER_SHADERGEN))
            return False
        if cause:
            unfit[worker] = cause
        elif made:
            used.add(worker)
            entries.update(made)
        return not cause


class _DeferredBatch:
    """Unpickling it runs a batch.

    So shadergen is first imported inside the task. Dask ends a worker that cannot import a task's
    own function, and a cluster that others use must not suffer from ours.
    """

    def __init__(self, needs: str, batch: bytes) -> None:
        self._arguments = (needs, batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return run_batch, self._arguments
