"""The cluster's sidecar: a Dask client. Dask itself runs the batch of a lost worker again."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from distributed import Client

from shadergen.cluster.tasks import Reply, Unfit
from shadergen.cluster.worker import run_batch
from shadergen.toolchain.sidecar import Failure, cause_of, start_thread

_WATCH_SECONDS = 0.5


def serve(requests: SimpleQueue[Any], answer: Callable[[object], None]) -> None:
    """The first request says how to connect. Each other is a number and a batch."""
    address, seconds, needs = requests.get()
    asyncio.run(_Dispatch(seconds, needs, answer).run(address, requests))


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
            while True:
                worker, cause, outcomes = await self._submit(batch)
                if not cause:
                    break
                if worker not in self._unfit:
                    self._unfit.add(worker)
                    self._answer(Unfit(worker, cause))
                await asyncio.sleep(_WATCH_SECONDS)
            self._answer(Reply(number, worker, outcomes))
        except ImportError:
            self._answer(Reply(number, problem="its scheduler or a worker lacks this shadergen"))
        except Exception as error:
            self._answer(Reply(number, problem=cause_of(error)))

    def _submit(self, batch: bytes) -> Any:
        # Only a preference, so that no batch is tied to workers that have gone. An unfit worker
        # that gets one all the same hands it back.
        fit = list(self._workers - self._unfit) if self._unfit else []
        place = {"workers": fit, "allow_other_workers": True} if fit else {}
        return self._client.submit(run_batch, self._needs, batch, pure=False, **place)
