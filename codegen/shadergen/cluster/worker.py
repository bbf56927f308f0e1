"""What runs in a thread of a Dask worker: one batch, on one core."""

from __future__ import annotations

import json
import pickle
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from distributed import get_worker

from shadergen.diagnostics import BuildError
from shadergen.inputs.settings import load_settings
from shadergen.model.jobs import Outcome
from shadergen.model.settings import Settings
from shadergen.storage import own_fingerprint
from shadergen.toolchain.find import Compiler, all_compilers, find_compiler
from shadergen.toolchain.pool import Pool
from shadergen.toolchain.session import Session

OTHER_SHADERGEN = "a worker lacks this version of shadergen"
_IDLE_SECONDS = 5  # after which a worker ends the compilers that it kept warm

_idle: dict[Session, threading.Timer] = {}
_lock = threading.Lock()


def run_batch(needs: str, batch: bytes) -> tuple[str, str, bytes]:
    """Gives the worker's address, why it is unfit if it is, and the outcomes.

    Only plain values pass, so that any version of shadergen can answer any other.
    """
    address, needed = get_worker().address, json.loads(needs)
    if needed["shadergen"] != own_fingerprint():
        return address, OTHER_SHADERGEN, b""
    try:
        settings = load_settings({"config": False, "jobs": 1})
        compiler = _compiler(needed, settings)
        if compiler is None:
            return address, "a worker lacks this build's compiler", b""
        with _session() as session:
            session.use(compiler, settings)
            return address, "", pickle.dumps(_run(batch, session, needed["seconds"]))
    except BuildError as error:
        return address, f"a worker failed ({error.diagnostics[0].message})", b""
    except OSError as error:
        return address, f"a worker failed ({error.strerror})", b""


def _compiler(needed: Mapping[str, Any], settings: Settings) -> Compiler | None:
    """One with the content of the build's. The pinned one is installed if it is missing."""
    if needed["pinned"]:
        settings = settings._replace(compiler="pinned")
    if settings.compiler:
        found = iter([find_compiler(settings, print)])
    else:
        found = all_compilers(settings, needed["path"])
    return next((each for each in found if each.identity == needed["identity"]), None)


def _run(batch: bytes, session: Session, seconds: int) -> dict[str, Outcome]:
    worker = get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    outcomes: dict[str, Outcome] = {}
    with closing(Pool(session, 1, seconds)) as pool:
        for task in pickle.loads(batch):
            task.start(pool, partial(outcomes.__setitem__, task.key))
        # Dask cannot interrupt a task, and only marks it.
        pool.drain(until=lambda: own.state == "cancelled")
    return outcomes


@contextmanager
def _session() -> Iterator[Session]:
    """That of an earlier batch if one is idle, since a compiler's start costs half a batch."""
    with _lock:
        session = next(reversed(_idle), None) or Session()
        if session in _idle:
            _idle.pop(session).cancel()
    try:
        yield session
    finally:
        timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [session])
        timer.daemon = True
        with _lock:
            _idle[session] = timer
        timer.start()


def _close_if_idle(session: Session) -> None:
    with _lock:
        if _idle.pop(session, None):
            session.close()
