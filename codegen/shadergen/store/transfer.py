"""The remote cache's sidecar: the only module that imports fsspec."""

from __future__ import annotations

import os
import posixpath
import random
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import fsspec

from shadergen.diagnostics import fault, without_credentials
from shadergen.storage import unseal
from shadergen.store import packs
from shadergen.store.causes import cause_of

_CONCURRENT = 32
_MOST_FAILURES = 3  # in a row. The other requests are then not tried: each may take seconds.
# What an answer earns. A remote is kept at 100 requests a second, or at 200 kB.
_SECONDS_PER_REQUEST = 0.01
_SECONDS_PER_BYTE = 5e-6
_AGAIN_SECONDS = 0.1
_MOST_UPDATES = 5  # of one index, while other builds write it too
_LONGEST_PAUSE = 1.0  # seconds between two of them


class RemoteClient:
    """It has patience for `seconds` of waiting, and each answer restores some.

    So a remote is given up when it is silent for that long, or when it only trickles.
    """

    def __init__(self, url: str, seconds: int) -> None:
        protocol, what = _protocol(url), f"cannot use the remote cache {without_credentials(url)}"
        try:
            kind = fsspec.get_filesystem_class(protocol)
        except ValueError:
            hint = "give a folder, or a URL such as s3://"
            raise fault(f"{what}: fsspec does not know its protocol", hint=hint) from None
        except ImportError as error:  # its text is fsspec's own, and names the package
            message = f"{what}: fsspec lacks a package for {protocol}://"
            raise fault(message, hint=str(error)) from None
        # The others, such as FTP, have one connection that threads cannot share.
        self._threads = _CONCURRENT if kind.async_impl or protocol in ("file", "local") else 1
        self._url, self._seconds, self._patience = url, seconds, float(seconds)
        self._files: RemoteFiles | None = None
        self._connecting = threading.Lock()
        self._failures = 0

    def do(self, method: str, requests: Sequence[Any]) -> tuple[list[Any], dict[str, str]]:
        """The results, and what went wrong with its cause."""
        waiting, results = deque(enumerate(requests)), [None] * len(requests)
        answers: SimpleQueue[tuple[int, Any, str]] = SimpleQueue()
        problems: dict[str, str] = {}
        for _ in range(min(self._threads, len(requests))):  # one that hangs is left behind
            threading.Thread(
                target=self._work, args=(method, waiting, answers), daemon=True
            ).start()
        for _ in requests:
            started = time.monotonic()
            try:
                index, result, cause = answers.get(timeout=min(max(self._patience, 0), 1e6))
            except Empty:
                limit = f"the limit `network_seconds`, {self._seconds} s"
                problems["was given up"] = f"it is too slow for {limit}"
                break
            self._patience -= time.monotonic() - started
            self._failures = self._failures + 1 if cause else 0
            if cause:
                problems.setdefault(f"cannot be {'read' if method == 'read' else 'written'}", cause)
                if self._failures >= _MOST_FAILURES:
                    if method == "read":  # one that refuses writes is still of use
                        problems["was given up"] = cause
                    break
            else:
                results[index] = result
                size = len(result) if isinstance(result, bytes) else result or 0
                earned = _SECONDS_PER_REQUEST + size * _SECONDS_PER_BYTE
                self._patience = min(self._patience + earned, self._seconds)
        waiting.clear()
        return results, problems

    def _work(self, method: str, waiting: deque[Any], answers: SimpleQueue[Any]) -> None:
        with suppress(IndexError):
            while True:
                index, arguments = waiting.popleft()
                try:
                    with self._connecting:
                        files = self._files = self._files or RemoteFiles(self._url)
                    answers.put((index, getattr(files, method)(*arguments), ""))
                except Exception as error:  # each file system has exceptions of its own
                    answers.put((index, None, cause_of(error)))


def _protocol(url: str) -> str:
    return url.partition("://")[0].rpartition("::")[2] if "://" in url else "file"


def _s3_options(protocol: str) -> dict[str, Any]:
    """By default each read takes two requests, and a server that is down is tried for a minute."""
    from botocore.config import Config

    config: dict[str, Any] = {"max_pool_connections": _CONCURRENT, "retries": {"max_attempts": 1}}
    # The files carry their own checksums, and not every S3 server gets botocore's right.
    for option in ("request_checksum_calculation", "response_checksum_validation"):
        if option in Config.OPTION_DEFAULTS:
            config[option] = "when_required"
    config.update(fsspec.config.conf.get(protocol, {}).get("config_kwargs", {}))
    return {"max_concurrency": 1, "config_kwargs": config}


def _connect_to_s3(files: Any) -> None:
    """Once, and not in each thread."""
    from botocore.handlers import add_expect_header

    files.retries = 2
    # Asking before each write costs a round trip, and rclone hangs in place of refusing.
    files.connect().meta.events.unregister("before-call.s3", add_expect_header)


class RemoteFiles:
    """Those of the remote, by their names below its URL."""

    def __init__(self, url: str) -> None:
        protocol = _protocol(url)
        is_s3 = protocol in ("s3", "s3a") and "::" not in url
        options = _s3_options(protocol) if is_s3 else {}
        self._files, root = fsspec.url_to_fs(url, skip_instance_cache=True, **options)
        root, mark, query = root.partition("?") if protocol in ("http", "https") else (root, "", "")
        self._root, self._query = root.rstrip("/"), mark + query
        # An object store has no folders, and shows a file only once it is whole.
        self._is_object_store = self._files.async_impl
        if is_s3:
            _connect_to_s3(self._files)

    def extend(self, name: str, new: packs.Index, room: float) -> None:
        """Adds packs to an index.

        Another build may read the index before this one writes it, and write it afterwards.
        No lock works on every file system. So this waits until such a write would be done, and
        looks whether its packs are still listed.
        """
        for attempt in range(_MOST_UPDATES):
            started = time.monotonic()
            index = packs.decode(self.read(name) or b"", packs.Index) or {}
            if attempt and index.keys() >= new.keys():
                return
            self.write(name, packs.encode(packs.extended(index, new, room)))
            time.sleep(min((time.monotonic() - started) * random.uniform(1, 2), _LONGEST_PAUSE))

    def read(self, name: str) -> bytes | None:
        """Twice if need be: some servers show a file that another build is just replacing."""
        with suppress(Exception):
            data = self._read_once(name)
            if data is None or unseal(data):
                return data
        time.sleep(_AGAIN_SECONDS)
        return self._read_once(name)

    def _read_once(self, name: str) -> bytes | None:
        try:
            return bytes(self._files.cat_file(self._path(name)))
        except FileNotFoundError as error:
            if cause_of(error).endswith("NoSuchBucket"):
                raise
            return None

    def write(self, name: str, data: bytes) -> int:
        path = self._path(name)
        if self._is_object_store:
            self._files.pipe_file(path, data)
            return len(data)
        temporary = f"{path}.{os.urandom(8).hex()}.tmp"
        self._files.makedirs(posixpath.dirname(path), exist_ok=True)
        try:
            self._files.pipe_file(temporary, data)
            self._files.mv(temporary, path)
        except Exception:
            with suppress(Exception):
                self._files.rm_file(temporary)
            raise
        return len(data)

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}{self._query}"
