"""Runs device work in another process, so that a kernel's crash or hang ends only that job."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

from shadergen.diagnostics import DeviceError

T = TypeVar("T")
_START_SECONDS = 120
# Not multiprocessing, whose "spawn" would run the caller's main module again.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerLost(DeviceError):
    """A job crashed the worker or passed its time limit. The text reads "it crashed ..."."""


class WorkerHung(WorkerLost):
    """The time limit was passed."""


class Worker:
    """A process that holds the result of `setup(*arguments)`, and gives that to each job.

    It starts with the first job, and again after it was lost. Functions, arguments, results and
    exceptions travel by pickle. What a job prints goes to stderr.
    """

    def __init__(self, setup: Callable[..., Any], *arguments: Any) -> None:
        self._setup = (setup, arguments)
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: SimpleQueue[bytes | None] = SimpleQueue()

    def run(self, job: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """`job(state, *arguments)`. Raises what it raises, or WorkerLost."""
        if self._process is None:
            self._start()
        result: T = self._ask((job, arguments), seconds)
        return result

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the worker
        )
        self._answers = SimpleQueue()
        _listen(self._process.stdout, self._answers, lambda: None)
        try:
            self._ask(self._setup, _START_SECONDS)
        except WorkerLost as lost:  # no job is to blame
            raise DeviceError(f"the process for the device did not start: {lost}") from None
        except BaseException:
            self.close()
            raise

    def _ask(self, request: Any, seconds: float | None) -> Any:
        process, message = self._process, pickle.dumps(request)
        assert process and process.stdin
        try:
            with suppress(OSError):  # it has died, which the missing answer shows
                _send(process.stdin, message)
            answer = self._answers.get(timeout=seconds and min(seconds, threading.TIMEOUT_MAX))
            if answer is None:
                raise WorkerLost(_death(process.wait()))
        except Empty:
            self.close()
            raise WorkerHung(f"it hung: there was no result after {seconds:g} s") from None
        except BaseException:
            self.close()
            raise
        result, error = pickle.loads(answer)
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        """End the process now. A later job starts a new one."""
        process, self._process = self._process, None
        if process and process.stdin:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _death(status: int) -> str:
    names = {-member.value: member.name for member in signal.Signals}
    return f"it crashed the process ({names.get(status, f'exit status {status}')})"


def _send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8, "little") + message)
    stream.flush()


def _listen(stream: Any, messages: SimpleQueue[Any], at_end: Callable[[], object]) -> None:
    """Queue each message of a stream, and then None."""

    def read() -> None:
        with stream:
            while len(header := stream.read(8)) == 8:
                size = int.from_bytes(header, "little")
                if len(message := stream.read(size)) < size:
                    break
                messages.put(message)
        messages.put(None)
        at_end()

    threading.Thread(target=read, daemon=True).start()


def serve() -> None:
    """The worker's side. It ends when its input does, as when the parent is killed."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests: SimpleQueue[bytes | None] = SimpleQueue()
    _listen(os.fdopen(os.dup(0), "rb"), requests, lambda: os._exit(0))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    state: list[Any] = []
    while request := requests.get():
        try:
            function, arguments = pickle.loads(request)
            result = function(*state, *arguments)
            if not state:
                state, result = [result], None
            answer = pickle.dumps((result, None))
        except Exception as error:
            answer = _pickled_error(error)
        sys.stdout.flush()
        _send(answers, answer)


def _pickled_error(error: Exception) -> bytes:
    try:
        answer = pickle.dumps((None, error))
        pickle.loads(answer)
    except Exception:
        return pickle.dumps((None, RuntimeError("".join(traceback.format_exception(error)))))
    return answer
