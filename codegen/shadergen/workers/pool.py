"""Workers that share a list of tasks. Under `--watch` they serve many builds."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

from shadergen.workers.worker import Worker

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    def __init__(self, workers: Sequence[Worker] = ()) -> None:
        self.workers = list(workers)
        self._identity = ""
        self._warm_up: Callable[[], object] = int

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()  # so that they end side by side
        while self.workers:
            self.workers.pop().close()

    def start(self, count: int, identity: str, warm_up: Callable[[], object]) -> None:
        """Have at least so many. Those of another `identity` hold other libraries, and must go."""
        if identity != self._identity:
            self.close()
        self._identity, self._warm_up = identity, warm_up
        while len(self.workers) < count:
            self.workers.append(Worker(warm_up, quiet=True, fork=True))
            self.workers[-1].start()

    def stand_by(self) -> None:
        """Have workers ready for the next build."""
        self.start(2 if self._identity else 0, self._identity, self._warm_up)

    def map(self, run: Callable[[Worker, T], R], tasks: Sequence[T]) -> Iterator[tuple[T, R]]:
        """Each task with its result, as they finish. A thread waits for each worker."""
        waiting = deque(tasks)
        finished: SimpleQueue[Any] = SimpleQueue()

        def feed(worker: Worker) -> None:
            while True:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                try:
                    finished.put((task, run(worker, task)))
                except Exception as error:
                    finished.put(error)

        threads = [threading.Thread(target=feed, args=[w], daemon=True) for w in self.workers]
        for thread in threads:
            thread.start()
        try:
            for _ in tasks:
                if isinstance(answer := finished.get(), Exception):
                    raise answer
                yield answer
        except BaseException:
            waiting.clear()
            while any(thread.is_alive() for thread in threads):  # one may start its worker again
                for worker, thread in zip(self.workers, threads, strict=True):
                    worker.kill()
                    thread.join(0.01)
            self.close()
            raise
        for thread in threads:
            thread.join()
