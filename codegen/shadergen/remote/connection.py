"""Requests to the remote cache. Each is answered in a bounded time, whatever the remote does."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable

from shadergen.diagnostics import without_credentials
from shadergen.model.settings import Settings
from shadergen.remote.requests import Answer, Read, Request, Write
from shadergen.toolchain.sidecar import Extra, Failure, Sidecar

Answered = Callable[[Answer], None]

_EXTRA = Extra("remote", "fsspec", "fsspec s3fs")
# What an answer earns. A remote is kept at 100 requests a second, or at 200 kB.
_SECONDS_PER_REQUEST = 0.01
_SECONDS_PER_BYTE = 5e-6
_GIVEN_UP = Answer(0, problem="given up")


class Connection:
    """It has patience for `network_seconds` of waiting, and each answer restores some.

    So a remote is given up when it is silent for that long, or when it only trickles.
    """

    def __init__(self, settings: Settings) -> None:
        self.name = without_credentials(settings.remote_cache)
        self.lost = ""  # why it is no longer asked anything
        self._failures: dict[str, str] = {}  # "read" or "written" → the first cause
        self._url = settings.remote_cache
        self._limit = settings.limits.network_seconds
        self._patience = float(self._limit)
        self._sidecar: Sidecar | None = None
        self._numbers = itertools.count(1)
        self._pending: dict[int, tuple[Request, Answered]] = {}

    @property
    def is_readable(self) -> bool:
        return not self.lost and "read" not in self._failures

    @property
    def problem(self) -> str:
        """The worst so far, to follow the remote's name."""
        for verb in ("read", "written"):
            if verb in self._failures:
                return f"cannot be {verb}: {self._failures[verb]}"
        return self.lost and f"was given up: {self.lost}"

    def open(self) -> Sidecar:
        """It asks nothing of the remote yet."""
        if self._sidecar is None:
            _EXTRA.require("a remote cache")
            in_a_thread = _EXTRA.is_imported or self._url.startswith("memory://")
            self._sidecar = Sidecar("shadergen.remote.transfer", in_a_thread)
            self._sidecar.send(self._url)
        return self._sidecar

    def close(self) -> None:
        if self._sidecar:
            self._sidecar.close()

    def ask(self, request: Request, answered: Answered = lambda answer: None) -> None:
        if self.lost:
            answered(_GIVEN_UP)
            return
        number = next(self._numbers)
        self._pending[number] = (request, answered)
        self.open().send((number, request))

    def poll(self) -> None:
        if self._pending:
            self._take(self.open().answers())

    def wait(self) -> bool:
        """For a caller with nothing else to do. False if no request is open."""
        if not self._pending:
            return False
        started = time.monotonic()
        answers = self.open().answers(max(self._patience, 0))
        self._patience -= time.monotonic() - started
        self._take(answers)
        if self._pending and self._patience <= 0:
            self._give_up(f"it is too slow for the limit `network_seconds`, {self._limit} s")
        return True

    def finish(self) -> None:
        while self.wait():
            pass

    def _take(self, answers: list[Answer | Failure]) -> None:
        for answer in answers:
            if self.lost:
                return
            if isinstance(answer, Failure):
                answer.raise_if_set_up_wrongly(f"the remote cache {self.name}")
                self._give_up(answer.cause)
                return
            request, answered = self._pending.pop(answer.number)
            self._note(request, answer)
            answered(answer)

    def _note(self, request: Request, answer: Answer) -> None:
        if answer.problem:
            verb = "read" if isinstance(request, Read) else "written"
            self._failures.setdefault(verb, answer.problem)
            return
        size = len(request.data if isinstance(request, Write) else answer.data or b"")
        earned = _SECONDS_PER_REQUEST + size * _SECONDS_PER_BYTE
        self._patience = min(self._patience + earned, self._limit)

    def _give_up(self, cause: str) -> None:
        self.lost = cause
        self.close()
        pending, self._pending = self._pending, {}
        for _, answered in pending.values():
            answered(_GIVEN_UP)
