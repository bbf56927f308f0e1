"""What goes to a cluster's workers, and what comes back."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import Location
from shadergen.model.jobs import Flags, Job, Staged
from shadergen.toolchain.pool import Done, Workers


class Compile(NamedTuple):
    key: str
    job: Job

    def start(self, workers: Workers, done: Done) -> None:
        workers.compile(self.key, self.job, done)


class Optimize(NamedTuple):
    key: str
    flags: Flags
    plain: bytes

    def start(self, workers: Workers, done: Done) -> None:
        workers.optimize(self.key, self.flags, self.plain, done)


class Reply(NamedTuple):
    """For one batch."""

    number: int
    worker: str = ""  # its address
    outcomes: bytes = b""  # pickled, by key; empty if no worker did it
    problem: str = ""


class Unfit(NamedTuple):
    """A worker that gets no more batches."""

    worker: str
    cause: str


def portable(job: Job) -> Job:
    """Without the way back to the author's lines, which the build keeps."""
    source, *headers = map(_portable, (job.source, *job.headers))
    return Job(source, tuple(headers), job.flags)


def _portable(file: Staged) -> Staged:
    return file._replace(locate=_nowhere, faults={})


def _nowhere(line: int) -> Location:
    return Location("", line)
