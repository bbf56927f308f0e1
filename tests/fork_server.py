"""Runs `python -m shadergen` in a fork of a process that has done the slow start already.

Each command still has a process of its own, with its folder, environment, pipes and exit status.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import threading
from collections import deque

# What a process reads as it starts, so that a fork cannot take up another value.
_START_VARIABLES = ("PYTHON", "LD_", "LANG", "LC_")
# These load NumPy, a driver or an extra, or act when they are imported.
_NOT_PRELOADED = tuple(
    """__main__ backend cli.test cli.tune cluster runtime store.transfer testing
    toolchain.validators.wgpu_worker torch tuning workers.windows""".split()
)
_LONGEST_REQUEST = 1 << 20


def _start_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_START_VARIABLES)}


class ForkServers:
    """They take turns, so that two builds in a row have different hash seeds, as real ones do."""

    def __init__(self):
        self._env = None
        self._idle = deque()

    def allow(self, env):
        """They start when first needed, with this environment, whose PATH has the compiler."""
        self._env = dict(env) if sys.platform == "linux" else None

    def can_run(self, env):
        return self._env and _start_variables(env) == _start_variables(self._env)

    def run(self, arguments, cwd, env, seconds):
        """From any thread. Gives a CompletedProcess with text."""
        server = self._idle.popleft() if len(self._idle) > 1 else _Server(self._env)
        done = server.run(arguments, cwd, env, seconds)
        self._idle.append(server)
        return done


class _Server:
    def __init__(self, env):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # Python sets up its streams for what they are at its start, which must be pipes.
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            command = [sys.executable, __file__]
            self._process = subprocess.Popen(command, stdin=theirs, env=env, text=True, **pipes)
        atexit.register(self._process.communicate)
        atexit.register(self._socket.close)

    def run(self, arguments, cwd, env, seconds):
        (out, to_out), (err, to_err) = os.pipe(), os.pipe()
        request = pickle.dumps((arguments, str(cwd), env, seconds))
        socket.send_fds(self._socket, [request], [to_out, to_err])
        os.close(to_out)
        os.close(to_err)
        with open(out, "rb") as stdout, open(err, "rb") as stderr:
            told = []
            reader = threading.Thread(target=lambda: told.append(stderr.read()), daemon=True)
            reader.start()
            printed = stdout.read()
            reader.join()
        try:
            status = int(self._socket.recv(16))
        except (OSError, ValueError):
            raise AssertionError(f"the fork server ended: {self._process.stderr.read()}") from None
        return subprocess.CompletedProcess(arguments, status, printed.decode(), told[0].decode())


def _warm_up():
    import shadergen
    from shadergen import storage
    from shadergen.emit import text
    from shadergen.inputs.settings import load_settings
    from shadergen.toolchain import library
    from shadergen.toolchain.find import find_compiler
    from shadergen.wgsl.syntax import parse

    for module in pkgutil.walk_packages(shadergen.__path__, "shadergen."):
        if not module.name.removeprefix("shadergen.").startswith(_NOT_PRELOADED):
            importlib.import_module(module.name)
    templates = text._environment()
    for name in templates.list_templates(extensions=["jinja"]):
        templates.get_template(name)
    parse("")
    storage.own_fingerprint()
    storage.user_folder("data")
    library.warm_up(find_compiler(load_settings({"config": False}), None))


def _serve():
    """Returns only in a fork, with the arguments of its command."""
    tests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while True:
        request, pipes, _, _ = socket.recv_fds(tests, _LONGEST_REQUEST, 2)
        if not request:
            os._exit(0)
        pid = os.fork()
        for number, pipe in enumerate(pipes, 1):
            if not pid:
                os.dup2(pipe, number)
            os.close(pipe)
        if not pid:
            tests.close()
            return pickle.loads(request)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(arguments, cwd, env, seconds):
    signal.alarm(seconds)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[0], sys.argv[1:] = os.getcwd(), arguments
    importlib.reload(sys.modules["shadergen.stamp"])  # it notes the time of its import
    gc.enable()
    try:
        runpy.run_module("shadergen", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            raise
        return end.code or 0
    return 0


def _exit(status):
    """As Python does, without taking its modules apart, which takes as long as a build."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    gc.disable()
    _warm_up()
    gc.freeze()  # a fork that collects would copy every page
    _exit(_become(*_serve()))
