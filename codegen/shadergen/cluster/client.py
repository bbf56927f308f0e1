"""The cluster's sidecar: a Dask client. Dask itself runs the batch of a lost worker again."""

from __future__ import annotations

import asyncio
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client
from distributed.comm import get_address_host

from shadergen.cluster.tasks import Reply, Unfit
from shadergen.cluster.worker import OTHER_SHADERGEN, run_batch
from shadergen.toolchain.causes import cause_of
from shadergen.toolchain.sidecar import Failure, start_thread

_WATCH_SECONDS = 0.5
_RUN_BATCH = f"{run_batch.__module__}:{run_batch.__name__}"


def serve(requests: SimpleQueue[Any], answer: Callable[[object], None]) -> None:
    """The first request says how to connect. Each other is a number and a batch."""
    address, seconds, needs = requests.get()
    asyncio.run(_Dispatch(seconds, needs, answer).run(address, requests))


def _is_an_address(address: str) -> bool:
    try:
        get_address_host(address)
    except ValueError:
        return False
    return True


class _Dispatch:
    def __init__(self, seconds: int, needs: str, answer: Callable[[object], None]) -> None:
        self._seconds, self._needs, self._answer = seconds, needs, answer
        self._silent = f"it did not answer within the limit `network_seconds`, {seconds} s"
        self._client: Any = None
        self._workers: set[str] = set()
        self._unfit: set[str] = set()
        self._running: set[asyncio.Task[None]] = set()
        self._wanted = True  # until the build has no more use for the cluster

    async def run(self, address: str, requests: SimpleQueue[Any]) -> None:
        if not _is_an_address(address):
            self._answer(Failure("this is no address", "give the scheduler's, as tcp://HOST:8786"))
            return
        client = Client(address, asynchronous=True, set_as_default=False, name="shadergen")
        try:
            self._client = await asyncio.wait_for(client, self._seconds)
            start_thread(self._listen, requests, asyncio.get_running_loop())
            await self._watch()
        except asyncio.TimeoutError:
            self._answer(Failure(self._silent))
        except Exception as error:
            self._answer(Failure(cause_of(error)))
        await client.close()

    def _listen(self, requests: SimpleQueue[Any], loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the loop has ended
            for number, batch in iter(requests.get, None):
                loop.call_soon_threadsafe(self._start, number, batch)
        self._wanted = False

    async def _watch(self) -> None:
        """Dask would let batches wait for ever where there is no worker for them."""
        last_seen = time.monotonic()
        while self._wanted:
            self._workers = set(await asyncio.wait_for(self._client.nthreads(), self._seconds))
            if self._workers:
                last_seen = time.monotonic()
            if self._workers and self._workers <= self._unfit:
                self._answer(Failure("none of its workers can be used"))
                return
            if time.monotonic() - last_seen > self._seconds:
                limit = f"the limit `network_seconds`, {self._seconds} s"
                self._answer(Failure(f"it had no worker within {limit}"))
                return
            await asyncio.sleep(_WATCH_SECONDS)

    def _start(self, number: int, batch: bytes) -> None:
        task = asyncio.create_task(self._do(number, batch))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _do(self, number: int, batch: bytes) -> None:
        try:
            while not (reply := await self._try(number, batch)):
                await asyncio.sleep(_WATCH_SECONDS)
        except Exception as error:
            reply = Reply(number, problem=cause_of(error))
        self._answer(reply)

    async def _try(self, number: int, batch: bytes) -> Reply | None:
        """None if an unfit worker got it."""
        # Only a preference, so that no batch is tied to workers that have gone.
        fit = list(self._workers - self._unfit) if self._unfit else []
        place = {"workers": fit, "allow_other_workers": True} if fit else {}
        call = pickle.dumps(_Call(self._needs, batch))
        try:
            worker, cause, outcomes = await self._client.submit(
                pickle.loads, call, key=f"shadergen-{uuid4().hex}", **place
            )
        except ImportError:
            found = await self._client.run(resolve_name, _RUN_BATCH, on_error="return")
            lacking = [worker for worker, each in found.items() if isinstance(each, ImportError)]
            if not lacking:
                raise
            self._rule_out(lacking, OTHER_SHADERGEN)
            return None
        if cause:
            self._rule_out([worker], cause)
            return None
        return Reply(number, worker, outcomes)

    def _rule_out(self, workers: list[str], cause: str) -> None:
        for worker in workers:
            if worker not in self._unfit:
                self._unfit.add(worker)
                self._answer(Unfit(worker, cause))


class _Call:
    """Unpickling it runs a batch.

    So shadergen is first imported inside the task. Dask ends a worker that cannot import a task's
    own function, and a cluster that others use must not suffer from ours.
    """

    def __init__(self, needs: str, batch: bytes) -> None:
        self._arguments = (needs, batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return run_batch, self._arguments
