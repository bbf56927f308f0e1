"""`python fork_server.py KIND` does Python's slow start once, and forks for each request.

Its stdin is a listening socket. A connection brings a command line, a folder, an environment and
three streams. It is answered with the fork's process id, and later with its exit status.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress

# These load NumPy, a driver or an extra, or act when they are imported.
_NOT_FOR_COMMANDS = tuple(
    """__main__ backend cli.stats cli.test cli.tune cluster runtime simulator stats store.transfer testing
    toolchain.validators.wgpu_worker wrap.server torch tuning workers.windows""".split()
)
# A build that found these imported would do without its sidecars, so only workers have them.
_FOR_WORKERS = """shadergen.testing.bench shadergen.store.transfer s3fs shadergen.cluster.client
    distributed.cli.dask_scheduler distributed.cli.dask_worker""".split()
_LONGEST_REQUEST = 1 << 20


def warm_up(kind):
    import shadergen
    from shadergen import storage
    from shadergen.emit import text
    from shadergen.inputs.settings import load_settings
    from shadergen.toolchain import library
    from shadergen.toolchain.find import find_compiler
    from shadergen.wgsl.syntax import parse

    for module in pkgutil.walk_packages(shadergen.__path__, "shadergen."):
        if not module.name.removeprefix("shadergen.").startswith(_NOT_FOR_COMMANDS):
            importlib.import_module(module.name)
    for name in _FOR_WORKERS if kind == "workers" else ():
        with suppress(Exception):  # an extra or Vulkan is missing, which its own tests will show
            importlib.import_module(name)
    templates = text._environment()
    for name in templates.list_templates(extensions=["jinja"]):
        templates.get_template(name)
    parse("")
    storage.own_fingerprint()
    storage.user_folder("data")
    if starting := library.warm_up(find_compiler(load_settings({"config": False}), None)):
        starting.join()


def serve(tests):
    """Until the process `tests` ends. Returns only in a fork, with its request and its streams."""
    listener, clients = socket.socket(fileno=os.dup(0)), {}
    while True:
        ready = select.select([tests, listener, *clients], [], [])[0][0]
        if ready == tests:
            for pid, _ in clients.values():
                os.kill(pid, signal.SIGKILL)
            os._exit(0)
        if ready in clients:
            pid, client = clients.pop(ready)
            os.close(ready)
            with client, suppress(OSError):
                client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            continue
        client = listener.accept()[0]
        request, streams, _, _ = socket.recv_fds(client, _LONGEST_REQUEST, 3)
        if not (pid := os.fork()):
            for each in (listener, client, *(other for _, other in clients.values())):
                each.close()
            for descriptor in (tests, *clients):
                os.close(descriptor)
            return *pickle.loads(request), streams
        for descriptor in streams:
            os.close(descriptor)
        process = os.pidfd_open(pid)
        clients[process] = pid, client
        with suppress(OSError):
            socket.send_fds(client, [b"%d" % pid], [process])


def become(arguments, cwd, env, workers, streams):
    """Does what `python -m ...` or `python -c ...` would, and gives the exit status."""
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    option, program, *sys.argv[1:] = arguments
    sys.path[0] = os.getcwd()
    importlib.reload(sys.modules["shadergen.cli.stamp"])  # it notes the time of its import
    if workers:
        workers.start_shadergens_workers()
    gc.enable()
    try:
        if option == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            raise
        return end.code or 0
    return 0


def leave(status):
    """As Python does, without taking its modules apart, which takes as long as a build."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    parent = os.pidfd_open(os.getppid())
    gc.disable()
    warm_up(sys.argv[1])
    gc.freeze()  # a fork that collects would copy every page
    leave(become(*serve(parent)))
