"""Python processes that are forks of a warm `fork_server.py`, in place of new interpreters."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

# What Python or a preloaded library reads as it starts: a fork cannot take up another value.
_READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "VK_", "S3FS_", "FSSPEC_", "DASK_")
NO_FORKS = "TESTS_WITHOUT_FORKS"  # a variable: where it is set, every process is a new interpreter
_servers = {"commands": deque(), "workers": deque()}


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@contextmanager
def serving():
    """The environment must be that of the tests by now. Where forks cannot work, nothing starts."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        if _are_possible():
            for number, kind in enumerate(["workers", "commands", "commands"]):
                server = ForkServer(kind, f"{folder}/{number}")
                _servers[kind].append(servers.enter_context(closing(server)))
            _servers["workers"][0].start_shadergens_workers()
        yield


def run_command(arguments, cwd, env, seconds):
    """`python -m shadergen ARGUMENTS` as a CompletedProcess, or None if no fork will do."""
    commands = _servers["commands"]
    if not (commands and commands[0].suits(env)):
        return None
    commands.rotate()  # so two builds in a row have different hash seeds, as real ones do
    arguments = ["-m", "shadergen", *arguments]
    return commands[0].run(arguments, cwd, env, seconds, _servers["workers"][0])


def start_dask(arguments, cwd, env, log):
    """`python -m dask ARGUMENTS` as a Fork, or None if no fork will do."""
    for server in _servers["workers"]:
        if server.suits(env):
            with open(os.devnull) as nothing, open(log, "wb") as file:
                streams = [nothing, file, file]
                return server.start(["-m", "dask", *arguments], cwd, env, streams, server)
    return None


def _are_possible():
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):
        return False
    return not os.environ.get(NO_FORKS)


class ForkServer:
    """It ends with this process at the latest. A pickled copy lets another process use it."""

    def __init__(self, kind, address):
        self._address, self._env = str(address), dict(os.environ)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(self._address)
            listener.listen()
            command = [sys.executable, Path(__file__).with_name("fork_server.py"), kind]
            # Python sets up its streams for what they are at its start: a pipe cannot seek.
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            self._process = subprocess.Popen(command, stdin=listener, text=True, **pipes)

    def __getstate__(self):
        return {**vars(self), "_process": None}

    def close(self):
        self._process.kill()
        self._process.communicate()

    def suits(self, env):
        return not env.get(NO_FORKS) and _read_at_start(env) == _read_at_start(self._env)

    def start(self, arguments, cwd, env, streams, workers=None):
        """`python ARGUMENTS` in a session of its own. `workers` is the server for its workers."""
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        request = pickle.dumps((list(map(str, arguments)), str(cwd), dict(env), workers))
        try:
            connection.connect(self._address)
            socket.send_fds(connection, [request], [stream.fileno() for stream in streams])
            return Fork(connection)
        except (OSError, ValueError) as error:
            told = self._process.communicate(timeout=10)[1] if self._process else ""
            raise RuntimeError(f"the fork server has ended\n{told}") from error

    def run(self, arguments, cwd, env, seconds, workers):
        """As `subprocess.run` with captured text."""
        (out, to_out), (err, to_err) = _pipe(), _pipe()
        with out, err, ThreadPoolExecutor(2) as readers:
            with open(os.devnull) as nothing, to_out, to_err:
                fork = self.start(arguments, cwd, env, [nothing, to_out, to_err], workers)
            try:
                texts = [each.decode() for each in readers.map(_read, [out, err], timeout=seconds)]
                return subprocess.CompletedProcess(arguments, fork.wait(), *texts)
            finally:
                fork.kill()

    def start_shadergens_workers(self):
        """From now on, those that this process would start as new interpreters."""
        from shadergen.workers import worker

        worker._spawn = partial(self._spawn, worker._spawn, worker._PROGRAM)

    def _spawn(self, anew, program, quiet, launcher):
        if any(launcher) or not self.suits(os.environ):
            return anew(quiet, launcher)
        (requests, to_worker), (from_worker, answers) = _pipe(), _pipe()
        with requests, answers, open(os.devnull if quiet else os.dup(2), "wb") as stderr:
            streams = [requests, answers, stderr]
            fork = self.start(["-c", program, *sys.path], os.getcwd(), os.environ, streams)
        fork.stdin, fork.stdout = to_worker, from_worker
        return fork


class Fork:
    """With the part of Popen that shadergen and the tests use."""

    def __init__(self, connection):
        self._connection, self.returncode = connection, None
        pid, (self._process,), _, _ = socket.recv_fds(connection, 16, 1)
        self.pid = int(pid)

    def poll(self):
        if self.returncode is None and select.select([self._process], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self):
        if self.returncode is None:
            with self._connection:
                self.returncode = int(self._connection.recv(16))
            os.close(self._process)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _pipe():
    reading, writing = os.pipe()
    return open(reading, "rb"), open(writing, "wb")


def _read(stream):
    return stream.read()
