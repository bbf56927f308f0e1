"""A Python process that runs functions for us, so that a crash or a hang ends only that call."""

from __future__ import annotations

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any, NamedTuple, TypeVar

from shadergen.diagnostics import BuildError, fault
from shadergen.workers.guard import Guard, cause_of_death

T = TypeVar("T")
_START_SECONDS = 120
# Not multiprocessing, whose "spawn" would run the caller's main module again.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerLost(ChildProcessError):
    """A call crashed the worker or passed its time limit. The text reads "it crashed ..."."""


class WorkerHung(WorkerLost):
    """The time limit was passed."""


class Launcher(NamedTuple):
    """For a worker that needs other libraries than this process."""

    prefix: tuple[str, ...] = ()  # of its command line
    environment: Mapping[str, str] = {}  # besides ours


class Worker:
    """It holds the result of `setup(*arguments)`, and gives that to each function that it runs.

    It starts with the first call, and again after it was lost. Functions, arguments, results and
    exceptions travel by pickle. What it prints goes to stderr, unless it is `quiet`.
    """

    def __init__(
        self,
        setup: Callable[..., Any],
        *arguments: Any,
        quiet: bool = False,
        fork: bool = False,
        launcher: Launcher | None = None,
    ) -> None:
        """`fork` spares the imports, where that is safe."""
        self._quiet, self._fork, self._launcher = quiet, fork, launcher or Launcher()
        self._process: subprocess.Popen[bytes] | _Forked | None = None
        self._is_setting_up = False
        self.set_up(setup, *arguments)

    def set_up(self, setup: Callable[..., Any], *arguments: Any) -> None:
        """Give it another state for the calls that follow."""
        self._setup, self._has_setup = (setup, arguments), False

    def start(self) -> None:
        """Have it set itself up, without waiting for that."""
        if not self._has_setup:
            with suppress(BuildError):  # that setup has been replaced
                self._finish_setup()
        if self._process and self._process.poll() is not None:
            self.close()
        if not self._process:
            self._guard = Guard()
            self._process = (
                _Forked() if self._fork and may_fork() else _spawn(self._quiet, self._launcher)
            )
            self._guard.watch(self._process.pid)
        if not self._has_setup:
            self._send((*self._setup, True))
            self._has_setup = self._is_setting_up = True

    def run(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """`function(state, *arguments)`. Raises what it raises, or WorkerLost."""
        self.start()
        self._finish_setup()
        self._send((function, arguments, False))
        result: T = self._receive(seconds)
        return result

    def kill(self) -> None:
        """From any thread. The call that is running raises WorkerLost."""
        if self._process:
            self._guard.kill()

    def close(self) -> None:
        """End the process now. A later call starts a new one."""
        process, self._process = self._process, None
        self._has_setup = self._is_setting_up = False
        if process:
            self._guard.close()
            process.kill()  # it may be so young that it has no process group yet
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()

    def _finish_setup(self, may_retry: bool = True) -> None:
        """It may have been killed while it was idle, and not have ended yet when `start` looked."""
        if not self._is_setting_up:
            return
        self._is_setting_up = False
        try:
            self._receive(_START_SECONDS)
        except WorkerLost as lost:  # no call is to blame
            if isinstance(lost, WorkerHung) or not may_retry:
                raise fault(f"a worker process did not start: {lost}") from None
            self.start()
            self._finish_setup(may_retry=False)
        except BaseException:
            self.close()
            raise

    def _send(self, request: object) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # it has died, which the missing answer shows
            _write(self._process.stdin, pickle.dumps(request))

    def _receive(self, seconds: float | None) -> Any:
        process = self._process
        assert process and process.stdout
        try:
            with self._guard.limit(seconds) as passed:
                answer = _read(process.stdout)
            if passed.is_set():
                raise WorkerHung(f"it hung: there was no result after {seconds:g} s")
            if answer is None:
                status = process.wait()
                cause = cause_of_death(status) or f"exit status {status}"
                raise WorkerLost(f"it crashed the process ({cause})")
        except BaseException:
            self.close()
            raise
        result, error, trace = pickle.loads(answer)
        if trace:
            raise error from RuntimeError(f"in a worker process:\n{trace}")
        return result


def _spawn(quiet: bool, launcher: Launcher) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*launcher.prefix, sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
        env={**os.environ, **launcher.environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if quiet else None,
        start_new_session=True,  # Ctrl-C is for the parent, which then ends the worker
    )


def may_fork() -> bool:
    """Another thread could hold a lock at that moment, which the copy would wait for."""
    with suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


class _Forked:
    """A quiet copy of this process, with the part of Popen that a Worker uses."""

    def __init__(self) -> None:
        (requests, to_child), (from_child, answers) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                gc.freeze()  # the parent's garbage may own descriptors, which are closed below
                os.setsid()
                for number, descriptor in enumerate(
                    (requests, answers, os.open(os.devnull, os.O_WRONLY))
                ):
                    os.dup2(descriptor, number)
                os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
                sys.stdout = sys.stderr = sys.__stderr__
                serve()
            finally:
                os._exit(1)
        os.close(requests)
        os.close(answers)
        self.stdin, self.stdout = os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb")
        self._status: int | None = None

    def poll(self, options: int = 1) -> int | None:  # WNOHANG, which Windows does not define
        if self._status is None:
            try:
                ended, status = os.waitpid(self.pid, options)
            except ChildProcessError:  # the program ignores SIGCHLD
                ended, status = self.pid, 0
            self._status = os.waitstatus_to_exitcode(status) if ended else None
        return self._status

    def wait(self) -> int:
        return self.poll(0) or 0

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, 9)


def _write(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8, "little"))
    stream.write(message)
    stream.flush()


def _read(stream: IO[bytes]) -> bytes | None:
    size = int.from_bytes(header := stream.read(8), "little")
    message = stream.read(size)
    return message if len(header) == 8 and len(message) == size else None


def serve() -> None:
    """The worker's side. No thread waits on its input: on Windows, NumPy's import would hang."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a library prints must not get among the answers
    state = None
    while request := _read(requests):
        try:
            function, arguments, is_setup = pickle.loads(request)
            if is_setup:
                state, result = function(*arguments), None
            else:
                result = function(state, *arguments)
            answer = pickle.dumps((result, None, ""))
        except Exception as error:
            answer = _pickled_error(error)
        if sys.stdout:
            sys.stdout.flush()
        _write(answers, answer)
    os._exit(0)


def _pickled_error(error: Exception) -> bytes:
    import traceback

    trace = "".join(traceback.format_exception(error))
    try:
        answer = pickle.dumps((None, error, trace))
        pickle.loads(answer)
    except Exception:
        return pickle.dumps((None, RuntimeError(trace), trace))
    return answer
