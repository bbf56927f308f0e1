"""What a test run is asked, and what it finds."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic
from shadergen.runtime.selection import Case
from shadergen.spirv.code import Line
from shadergen.testing.comparing import Difference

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
    subgroup_sizes: tuple[int, ...] = ()  # for the simulator; empty: those of the profiles


class Failure(NamedTuple):
    kind: str
    message: str
    case: Case
    differences: tuple[Difference, ...] = ()
    repeats: bool = True  # whether it happened again in a new process
    notes: tuple[str, ...] = ()
    is_simulated: bool = False
    is_of_some_sizes: bool = False  # of subgroups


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
    lines: set[Line]  # that have code, of the shaders that were simulated
    lines_run: set[Line]


def failing_shaders(findings: Findings) -> dict[str, str]:
    """With why. Raises BuildError if a reference fails, since nothing is known then."""
    if findings.reference_faults:
        raise BuildError(*(each.diagnostic for each in findings.reference_faults))
    return {
        name: f"it fails `shadergen test`: {outcome.failure.message}"
        for outcome in findings.outcomes
        for name in outcome.shaders
        if outcome.failure
    }
