"""The two workers of a server. A crash or a hang costs one answer, and they start again."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from shadergen.diagnostics import Diagnostic
from shadergen.editor.checks import check_all
from shadergen.editor.context import Document, EditedProject
from shadergen.model.units import Survey
from shadergen.workers.worker import Worker

T = TypeVar("T")
_SECONDS = 20
_GRACE_SECONDS = 1  # for an answer that nobody waits for any more
_ANSWERS_OF_A_WORKER = 250  # its caches keep each text that it has seen


class _Remembered:
    survey = Survey({}, {})


def _answer(memory: _Remembered, document: Document, function: Callable[..., T], *more: Any) -> T:
    edited = EditedProject(document, memory.survey)
    memory.survey = edited.pairing.survey
    return function(edited, *more)


class _Lane:
    """A worker, and the thread that waits for it."""

    def __init__(self) -> None:
        self.worker, self.thread = Worker(_Remembered, quiet=True), ThreadPoolExecutor(1)
        self.answers = 0

    async def run(self, grace: float, *call: Any, seconds: float | None) -> Any:
        """If it is cancelled, the worker has `grace` seconds to finish."""
        self.answers += 1
        work = self.thread.submit(partial(self.worker.run, *call, seconds=seconds))
        try:
            return await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_later(grace, self._stop, work)
            raise

    def _stop(self, work: Future[Any]) -> None:
        if work.running():
            self.worker.kill()

    def close(self) -> None:
        self.worker.kill()
        self.thread.submit(self.worker.close)
        self.thread.shutdown(wait=False)


class EditorSession:
    def __init__(self) -> None:
        self._quick, self._whole = _Lane(), _Lane()

    async def ask(self, document: Document, function: Callable[..., T], *more: Any) -> T:
        """`function` gets the EditedProject. Raises what it raises, or WorkerLost."""
        call = (_answer, document, function, *more)
        answer: T = await self._quick.run(_GRACE_SECONDS, *call, seconds=_SECONDS)
        return answer

    async def check_all(self, document: Document) -> tuple[str, list[Diagnostic]]:
        project, found = await self._whole.run(0, check_all, document, seconds=None)
        return project, found

    def renew(self) -> None:
        """Between two answers, replace a worker that has given many."""
        for lane in (self._quick, self._whole):
            if lane.answers >= _ANSWERS_OF_A_WORKER:
                lane.answers = 0
                lane.thread.submit(lane.worker.close)
                lane.thread.submit(lane.worker.start)

    def close(self) -> None:
        self._quick.close()
        self._whole.close()
