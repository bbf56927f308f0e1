"""What runs in a thread of a Dask worker: one batch, in a worker process of ours."""

from __future__ import annotations

import json
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from shadergen.diagnostics import BuildError
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import Settings
from shadergen.storage import own_fingerprint
from shadergen.store.local import Store
from shadergen.toolchain.compilation import Compilation
from shadergen.toolchain.find import Compiler, all_compilers, find_compiler
from shadergen.workers.worker import Worker, WorkerLost

OTHER_SHADERGEN = "a worker lacks this version of shadergen"
_IDLE_SECONDS = 5  # after which the process of an earlier batch ends

_idle: dict[Worker, tuple[Compiler, threading.Timer]] = {}
_lock = threading.Lock()


def run_batch(needs: str, batch: bytes) -> tuple[str, str, dict[str, bytes]]:
    """Gives the Dask worker's address, why it is unfit if it is, and the cache entries.

    Only plain values pass, so that any version of shadergen can answer any other.
    """
    from distributed import get_worker

    dask, needed = get_worker(), json.loads(needs)
    if needed["shadergen"] != own_fingerprint():
        return dask.address, OTHER_SHADERGEN, {}
    task = dask.state.tasks[dask.get_current_task()]
    try:
        compiler = _compiler(needed, load_settings({"config": False}))
        if compiler is None:
            return dask.address, "a worker lacks this build's compiler", {}
        # Dask cannot interrupt a task, and only marks it.
        with suppress(WorkerLost), _worker(compiler, lambda: task.state == "cancelled") as worker:
            return dask.address, "", worker.run(_compile, batch, needed["seconds"])
        return dask.address, "", {}  # the build compiles them, and finds the shader at fault
    except BuildError as error:
        return dask.address, f"a worker failed ({error.diagnostics[0].message})", {}
    except OSError as error:
        return dask.address, f"a worker failed ({error.strerror})", {}


def _compiler(needed: Mapping[str, Any], settings: Settings) -> Compiler | None:
    """One with the content of the build's. The pinned one is installed if it is missing."""
    if needed["pinned"]:
        settings = settings._replace(compiler="pinned")
    if settings.compiler:
        found = iter([find_compiler(settings, print)])
    else:
        found = all_compilers(settings, needed["path"])
    return next((each for each in found if each.identity == needed["identity"]), None)


def _compile(compiler: Compiler, batch: bytes, seconds: int) -> dict[str, bytes]:
    store = Store(Path(), writable=False, force=True)  # so it is all in memory
    Compilation(compiler, store, seconds, in_process=True).run(pickle.loads(batch))
    return store.usage.unwritten


@contextmanager
def _worker(compiler: Compiler, is_cancelled: Callable[[], bool]) -> Iterator[Worker]:
    """That of an earlier batch if one is idle, since its start costs as much as a batch."""
    with _lock:
        idle = (each for each, (known, _) in _idle.items() if known == compiler)
        worker = next(idle, None) or Worker(Compiler._make, compiler, quiet=True)
        if worker in _idle:
            _idle.pop(worker)[1].cancel()
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            if is_cancelled():
                worker.kill()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield worker
    finally:
        done.set()
        timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [worker])
        timer.daemon = True
        with _lock:
            _idle[worker] = (compiler, timer)
        timer.start()


def _close_if_idle(worker: Worker) -> None:
    with _lock:
        if _idle.pop(worker, None):
            worker.close()
