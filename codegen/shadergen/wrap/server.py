"""The resident server. client.py describes its messages.

Nothing depends on it: a stand-in that gets no answer runs the real compiler.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Listener
from typing import Any, NoReturn

from shadergen.inputs.settings import load_settings
from shadergen.model.settings import Settings
from shadergen.storage import own_files, own_fingerprint, signature, write_atomically
from shadergen.wrap.answers import Answerer
from shadergen.wrap.client import CALL, PASSED_ON, fields
from shadergen.wrap.manners import Delivery
from shadergen.wrap.request import NotUnderstood

_TICK_SECONDS = 1
_MOST_CALLERS = 256  # at once; the others wait
_LONGEST_REQUEST = 4 << 20
_MOST_REASONS = 50
_NOTHING = Delivery(b"", b"", {})


def main(flags: str, address: str) -> None:
    os.closerange(3, 1 << 16)  # a pipe of the caller's would keep its reader waiting
    settings = load_settings(json.loads(flags))
    # It outlives its first caller, and perhaps that one's folders.
    os.chdir(os.path.dirname(address))
    os.environ["TMPDIR"] = os.path.dirname(address)
    Server(settings, address).serve()


class Server:
    def __init__(self, settings: Settings, address: str) -> None:
        self._settings, self._address = settings, address
        # Another shadergen or other settings need another server.
        watched = [*own_files(), str(settings.file)]
        self._signatures = {path: signature(path) for path in watched}
        own_fingerprint()
        self._answerer = Answerer(settings)
        self._outcomes: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._callers: dict[Any, threading.Lock] = {}  # each with the lock for sending to it
        self._last_call = time.monotonic()
        self._listener = _listen(address)
        self._signatures[address] = self._own_address = signature(address)

    def serve(self) -> NoReturn:
        threading.Thread(target=self._accept, daemon=True).start()
        threading.Thread(target=self._reassure, daemon=True).start()
        while self._callers or self._is_needed():
            time.sleep(_TICK_SECONDS)
            self._answerer.tidy()
        self._end()

    def _reassure(self) -> None:
        """Tells the callers that it is still at work."""
        while True:
            time.sleep(_TICK_SECONDS)
            for caller in list(self._callers):
                self._send(caller, b"", wait=False)

    def _is_needed(self) -> bool:
        is_idle = time.monotonic() > self._last_call + self._settings.limits.idle_seconds
        return not is_idle and all(signature(p) == was for p, was in self._signatures.items())

    def _end(self, caller: Any = None) -> NoReturn:
        """Its workers' guards end them."""
        with suppress(OSError):
            if signature(self._address) == self._own_address:
                os.unlink(self._address)
        self._answerer.tidy()
        self._send(caller, b"stopped")
        os._exit(0)

    def _accept(self) -> None:
        threads = ThreadPoolExecutor(_MOST_CALLERS)
        while True:
            with suppress(OSError, RuntimeError):  # out of descriptors or threads
                caller = self._listener.accept()
                self._callers[caller] = threading.Lock()
                threads.submit(self._attend, caller)

    def _attend(self, caller: Any) -> None:
        try:
            with suppress(OSError, EOFError):
                if caller.poll(10):
                    *request, _ = os.fsdecode(caller.recv_bytes(_LONGEST_REQUEST)).split("\0")
                    self._send(caller, self._reply(caller, *request))
        finally:
            with self._callers.pop(caller):
                caller.close()

    def _send(self, caller: Any, message: bytes, wait: bool = True) -> None:
        lock = self._callers.get(caller)
        if lock and lock.acquire(wait):
            with suppress(OSError):
                caller.send_bytes(message)
            lock.release()

    def _reply(self, caller: Any, asked: str = "", *details: str) -> bytes:
        if asked == "stop":
            self._end(caller)
        if asked in ("hello", "stats"):
            return json.dumps(self._stats()).encode()
        try:
            outcome, code, delivery = self._answer(caller, asked, *details)
        except Exception as error:
            outcome, code, delivery = PASSED_ON, "", _NOTHING
            reason = str(error) if isinstance(error, NotUnderstood) else repr(error)[:200]
            if reason in self._reasons or len(self._reasons) < _MOST_REASONS:
                self._reasons[reason] += 1
        self._outcomes[outcome] += 1
        self._last_call = time.monotonic()
        parts = [fields(f"{outcome}\n{code}\n{self._answerer.remote.warning}"), *delivery[:2]]
        parts += [part for path, data in delivery.files.items() for part in (fields(path), data)]
        return b"".join(len(part).to_bytes(4, "big") + part for part in parts)

    def _answer(self, caller: Any, asked: str, *details: str) -> tuple[str, str, Delivery]:
        if asked != CALL:
            raise NotUnderstood("its stand-in is of another version")
        inode, directory, program, *words = details
        if str(os.stat(directory).st_ino) != inode:
            raise NotUnderstood("its caller sees other files than the server")
        return self._answerer.answer(directory, program, words, lambda: not caller.poll())

    def _stats(self) -> dict[str, Any]:
        return {
            "pid": os.getpid(),
            "cpu_seconds": round(time.process_time(), 2),
            "cache": str(self._settings.cache_dir),
            "outcomes": dict(self._outcomes),
            "reasons": dict(self._reasons),
        }


def _listen(address: str) -> Listener:
    """It takes the place of any other server, which then ends."""
    if sys.platform == "win32":  # a pipe is in no folder, so its name is a secret
        pipe = rf"\\.\pipe\shadergen-{os.urandom(16).hex()}"
        listener = Listener(pipe, "AF_PIPE")
        write_atomically(address, pipe.encode())
    else:
        listener = Listener(f"{address}.{os.getpid()}", "AF_UNIX", backlog=1024)
        os.replace(f"{address}.{os.getpid()}", address)
    return listener
