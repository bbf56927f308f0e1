"""The remote cache's sidecar: the only module that imports fsspec."""

from __future__ import annotations

import os
import posixpath
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import PriorityQueue, SimpleQueue
from typing import Any

import fsspec

from shadergen.remote import formats
from shadergen.remote.requests import Answer, Extend, Read, Request, Write
from shadergen.storage import unseal
from shadergen.toolchain.causes import cause_of
from shadergen.toolchain.sidecar import Failure, start_thread

_CONCURRENT = 32
_MOST_FAILURES = 3
_AGAIN_SECONDS = 0.1
_MOST_UPDATES = 5  # of one index, while other builds write it too
_LONGEST_PAUSE = 1.0  # seconds between two of them


def serve(requests: SimpleQueue[Any], answer: Callable[[object], None]) -> None:
    """The first request is the URL. Each other is a number and what to do."""
    url = requests.get()
    if failure := _unusable(url):
        answer(failure)
        return
    remote = _Remote(url)

    queue: PriorityQueue[tuple[int, int, Request | None]] = PriorityQueue()

    def work() -> None:
        while True:
            _, number, request = queue.get()
            if request is None:
                return
            answer(remote.answer(number, request))

    threads = _CONCURRENT if remote.is_concurrent else 1
    for _ in range(threads):
        start_thread(work)
    for number, request in iter(requests.get, None):
        queue.put((_rank(request), number, request))
    for number in range(threads):
        queue.put((0, number, None))  # ahead of all that is left


def _rank(request: Request) -> int:
    """Packs first, so that the build has work while the other indexes come. Writes last."""
    if isinstance(request, Read):
        return 1 if request.path.startswith(formats.pack_path("")) else 2
    return 3


def _protocol(url: str) -> str:
    return url.partition("://")[0].rpartition("::")[2] if "://" in url else "file"


def _unusable(url: str) -> Failure | None:
    protocol = _protocol(url)
    try:
        fsspec.get_filesystem_class(protocol)
    except ValueError:
        return Failure("fsspec does not know its protocol", "give a folder, or a URL such as s3://")
    except ImportError as error:  # its text is fsspec's own, and names the package
        return Failure(f"fsspec lacks a package for {protocol}://", str(error))
    return None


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


class _Remote:
    def __init__(self, url: str) -> None:
        protocol = _protocol(url)
        is_s3 = protocol in ("s3", "s3a") and "::" not in url
        options = _s3_options(protocol) if is_s3 else {}
        self._files, root = fsspec.url_to_fs(url, skip_instance_cache=True, **options)
        root, mark, query = root.partition("?") if protocol in ("http", "https") else (root, "", "")
        self._root, self._query = root.rstrip("/"), mark + query
        self._locks: dict[str, threading.Lock] = {}  # by index
        self._failed_reads: list[str] = []  # their causes, since the last success
        self._failed_writes: list[str] = []
        # An object store has no folders, and shows a file only once it is whole.
        self._is_object_store = self._files.async_impl
        # The others, such as FTP, have one connection that threads cannot share.
        self.is_concurrent = self._is_object_store or protocol in ("file", "local")
        if is_s3:
            _connect_to_s3(self._files)

    def answer(self, number: int, request: Request) -> Answer:
        """After a few failures in a row the others are not tried: each may take seconds."""
        failures = self._failed_reads if isinstance(request, Read) else self._failed_writes
        for row in (self._failed_reads, failures):
            if len(row) >= _MOST_FAILURES:
                return Answer(number, problem=row[0])
        try:
            data = self._do(request)
        except Exception as error:  # each file system has exceptions of its own
            failures.append(cause_of(error))
            return Answer(number, problem=cause_of(error))
        if len(failures) < _MOST_FAILURES:
            failures.clear()
        return Answer(number, data)

    def _do(self, request: Request) -> bytes | None:
        path = f"{self._root}/{request.path}{self._query}"
        if isinstance(request, Read):
            return self._read(path)
        if isinstance(request, Write):
            self._write(path, request.data)
            return None
        with self._locks.setdefault(path, threading.Lock()):  # or one update may undo another
            self._extend(path, request)
        return None

    def _extend(self, path: str, request: Extend) -> None:
        """Another build may read the index before this one writes it, and write it afterwards.

        No lock works on every file system. So this waits until such a write would be done, and
        looks whether its packs are still listed.
        """
        for attempt in range(_MOST_UPDATES):
            started = time.monotonic()
            index: formats.Index = {}
            with suppress(formats.Damaged):
                index = formats.decode_index(self._read(path) or b"")
            if attempt and index.keys() >= request.new.keys():
                return
            index = formats.extended(index, request.new, request.room)
            self._write(path, formats.encode_index(index))
            time.sleep(min((time.monotonic() - started) * random.uniform(1, 2), _LONGEST_PAUSE))

    def _read(self, path: str) -> bytes | None:
        """Twice if need be: some servers show a file that another build is just replacing."""
        with suppress(Exception):
            data = self._read_once(path)
            if data is None or unseal(data):
                return data
        time.sleep(_AGAIN_SECONDS)
        return self._read_once(path)

    def _read_once(self, path: str) -> bytes | None:
        try:
            return bytes(self._files.cat_file(path))
        except FileNotFoundError as error:
            if cause_of(error).endswith("NoSuchBucket"):
                raise
            return None

    def _write(self, path: str, data: bytes) -> None:
        if self._is_object_store:
            self._files.pipe_file(path, data)
            return
        temporary = f"{path}.{os.urandom(8).hex()}.tmp"
        self._files.makedirs(posixpath.dirname(path), exist_ok=True)
        try:
            self._files.pipe_file(temporary, data)
            self._files.mv(temporary, path)
        except Exception:
            with suppress(Exception):
                self._files.rm_file(temporary)
            raise
