"""Times the shaders that could serve an op, once their results are checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TypeVar

import numpy as np

from shadergen.diagnostics import DeviceError, KernelFault
from shadergen.ops.definition import Op
from shadergen.registry.registry import Registry
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Case, Typing
from shadergen.testing.bench import Bench
from shadergen.tuning.contest import Contest, Timing
from shadergen.tuning.entrants import Entrants, ShaderNames, registered_ops, tolerances
from shadergen.workers.worker import Worker, WorkerLost

T = TypeVar("T")
_TO_PREPARE = 300  # seconds for the driver to compile a shader, and for making the inputs


def measure(
    worker: Worker,
    registry: Registry,
    op: Op,
    typing: Typing,
    cases: Sequence[Case],
    rounds: int,
    seconds: float,
) -> tuple[str, list[Contest]]:
    """The device's name, and an undecided contest for each registered op, at each case.

    `worker` holds a Bench. Raises what a call of the op would. A run over `seconds` is a hang.
    """
    profile = worker.run(Bench.profile)
    steps = registered_ops(registry, op)
    faulty: dict[str, dict[str, str]] = {registered: {} for registered in steps}
    fields = [Entrants(registry, profile, op, typing, case) for case in cases]
    measurements = [_Measurement(each, op, typing, worker, seconds) for each in fields]
    contests = [
        m.contest(steps[each], faulty[each], rounds) for each in steps for m in measurements
    ]
    return profile.name, contests


class _Measurement:
    """An op at one case, where shaders take turns."""

    def __init__(
        self, entrants: Entrants, op: Op, typing: Typing, worker: Worker, seconds: float
    ) -> None:
        self._entrants, self._case, self._standard = entrants, entrants.case, entrants.standard
        self._op, self._typing, self._tolerances = op.name, typing, tolerances(op, typing)
        self._worker, self._seconds = worker, seconds

    def contest(self, steps: list[int], faulty: dict[str, str], rounds: int) -> Contest:
        """Adds to `faulty`, and does not run the shaders that are already in it."""
        contest, rivals = self._entrants.enter(steps)
        standard, left_out = contest.reference, dict(contest.left_out)
        lineups = {name: lineup for name, lineup in rivals.items() if name not in faulty}

        @contextmanager
        def blaming(name: str) -> Iterator[None]:
            try:
                yield
            except WorkerLost as lost:
                # The standard stays, since without it no other case could be checked.
                (left_out if name == standard else faulty)[name] = str(lost)
            except (DeviceError, ValueError) as error:
                if name == standard:
                    raise
                if isinstance(error, DeviceError):
                    self._worker.close()  # the device may be lost
                (faulty if isinstance(error, KernelFault) else left_out)[name] = str(error)

        sound: dict[str, ShaderNames] = {}
        with blaming(standard):
            expected = self._results(self._standard)
            sound[standard] = self._standard
        for name in lineups if sound else ():
            with blaming(name):
                if all(
                    map(_close, self._results(lineups[name]), expected, cycle(self._tolerances))
                ):
                    sound[name] = lineups[name]
                else:
                    faulty[name] = f"its results differ from those of {standard}"
                    self._worker.close()  # it may have written anywhere

        def sample(name: str) -> float | None:
            with blaming(name):
                return self._run(Bench.sample, sound[name], self._seconds)
            return None

        timings = _in_turns(list(sound), sample, rounds)
        return contest._replace(timings=timings, faulty=dict(faulty), left_out=left_out)

    def _results(self, lineup: ShaderNames) -> list[Array]:
        self._run(Bench.prepare, lineup, max(self._seconds, _TO_PREPARE))
        return self._run(Bench.results, lineup, self._seconds)

    def _run(self, job: Callable[..., T], lineup: ShaderNames, seconds: float) -> T:
        return self._worker.run(job, self._op, lineup, self._typing, self._case, seconds=seconds)


def _close(result: Array, expected: Array, tolerance: float) -> bool:
    if result.shape != expected.shape:
        return False
    if expected.dtype.kind != "f" and not tolerance:
        return bool(np.array_equal(result, expected))
    result, expected = result.astype(np.float64), expected.astype(np.float64)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.allclose(result, expected, rtol=0, atol=largest * tolerance, equal_nan=True))


def _in_turns(
    names: Sequence[str], sample: Callable[[str], float | None], rounds: int
) -> dict[str, Timing]:
    """Back and forth, so that a change of clock speed or load falls on all alike.

    A shader for which `sample` gives None drops out.
    """
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(1 + rounds):
        for name in sorted(samples, reverse=turn % 2 == 1):
            if (seconds := sample(name)) is None:
                del samples[name]
            else:
                samples[name].append(seconds)
    return {name: Timing.of(times[1:]) for name, times in samples.items()}  # the first warms up
