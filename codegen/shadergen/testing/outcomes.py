"""What a test run is asked, and what it finds."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import Diagnostic
from shadergen.runtime.selection import Case
from shadergen.testing.values import Difference

PASSED, FAILED, NOT_TESTED = "passed", "failed", "not tested"
DIFFERENCE, FAULT, CRASH, HANG = "difference", "fault", "crash", "hang"


class Request(NamedTuple):
    ops: tuple[str, ...]  # empty: all
    shaders: tuple[str, ...]  # patterns; empty: all
    dtypes: tuple[str, ...]
    given: list[Case]  # in place of drawn cases; one without shapes only fixes attrs
    cases: int
    seed: int
    seconds: float


class Failure(NamedTuple):
    kind: str
    message: str
    case: Case
    differences: tuple[Difference, ...] = ()
    repeats: bool = True  # whether it happened again in a new process


class ShaderResult(NamedTuple):
    op: str
    dtypes: tuple[str, ...]  # one for each type variable
    shaders: tuple[str, ...]  # several, where a failure of an op's steps cannot be told apart
    status: str
    cases: int = 0
    note: str = ""
    failure: Failure | None = None


class ReferenceFault(NamedTuple):
    op: str
    dtypes: tuple[str, ...]
    case: Case
    diagnostic: Diagnostic


class Findings(NamedTuple):
    device: str
    outcomes: list[ShaderResult]
    reference_faults: list[ReferenceFault]
