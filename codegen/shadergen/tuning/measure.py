"""Times the shaders that could serve an op, once their results are checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from shadergen.diagnostics import DeviceError, KernelFault
from shadergen.registry.registry import Registry
from shadergen.runtime.selection import Case
from shadergen.testing.bench import Arrays, Bench, BenchCall, CannotRun
from shadergen.testing.judge import Exam, Judge
from shadergen.tuning.contest import Contest, Timing
from shadergen.tuning.entrants import Entrants, ShaderNames, registered_ops
from shadergen.workers.worker import WorkerLost

_TO_PREPARE = 300  # seconds for the driver to compile a shader, and for a reference


def measure(
    judge: Judge,
    registry: Registry,
    cases: Sequence[Case],
    rounds: int,
    barred: Callable[[], Mapping[str, str]],
) -> tuple[str, list[Contest]]:
    """The device's name, and an undecided contest for each registered op, at each case.

    `barred` gives the shaders that fail `test`, with why. Raises what a call of the op would.
    """
    profile = judge.worker.run(Bench.profile, True)
    if not profile:
        raise ValueError("the simulator cannot tell how long a device takes")
    steps = registered_ops(registry, judge.op)
    fields = [Entrants(registry, profile, judge.op, judge.typing, case) for case in cases]
    failing = barred()
    faulty = {registered: dict(failing) for registered in steps}
    measurements = [_Race(each, judge, registry) for each in fields]
    try:
        contests = [
            m.contest(steps[each], faulty[each], rounds) for each in steps for m in measurements
        ]
    except CannotRun as refusal:
        raise DeviceError(str(refusal)) from None
    return profile.name, contests


class _Race:
    """An op at one case, where shaders take turns."""

    def __init__(self, entrants: Entrants, judge: Judge, registry: Registry) -> None:
        self._entrants, self._judge, self._standard = entrants, judge, entrants.standard
        self._patience = max(judge.seconds, _TO_PREPARE)
        first, patient = registry.shader(self._standard[0]), judge._replace(seconds=self._patience)
        self._exam = Exam(patient, entrants.case, first, self._results_of_standard)

    def contest(self, steps: list[int], faulty: dict[str, str], rounds: int) -> Contest:
        """Adds to `faulty`, and does not run the shaders that are already in it."""
        contest, rivals = self._entrants.enter(steps)
        judge, standard, left_out = self._judge, contest.reference, dict(contest.left_out)
        lineups = {standard: self._standard, **rivals}

        @contextmanager
        def blaming(name: str) -> Iterator[None]:
            try:
                yield
            except WorkerLost as lost:
                # The standard stays, since without it no other case could be checked.
                (left_out if name == standard else faulty)[name] = str(lost)
            except (DeviceError, CannotRun) as error:
                if name == standard:
                    raise
                judge.worker.close()  # the device may be lost
                (faulty if isinstance(error, KernelFault) else left_out)[name] = str(error)

        sound: dict[str, ShaderNames] = {}
        for name, lineup in lineups.items():
            can_be_judged = judge.op.reference or name == standard or standard in sound
            if can_be_judged and faulty.keys().isdisjoint(lineup):
                with blaming(name):
                    if problem := self._problem(lineup):
                        faulty[name] = problem
                    else:
                        sound[name] = lineup

        def sample(name: str) -> float | None:
            with blaming(name):
                job = self._call(sound[name]), self._exam.drawing
                return judge.worker.run(Bench.sample, *job, seconds=judge.seconds)
            return None

        timings = _in_turns(list(sound), sample, rounds)
        return contest._replace(timings=timings, faulty=dict(faulty), left_out=left_out)

    def _problem(self, lineup: ShaderNames) -> str:
        judge, exam = self._judge, self._exam
        judge.worker.run(Bench.prepare, self._call(lineup), exam.drawing, seconds=self._patience)
        is_judged = bool(judge.op.reference or lineup != self._standard) and exam.expected
        results = judge.worker.run(
            Bench.call, self._call(lineup), exam.feeds, seconds=judge.seconds
        )
        if is_judged and (failure := exam.verdict(results, range(len(results)))):
            judge.worker.close()  # it may have written anywhere
            return failure.message
        return ""

    def _results_of_standard(self, case: Case, feeds: Arrays) -> tuple[str, Arrays]:
        call, seconds = self._call(self._standard), self._patience
        results = self._judge.worker.run(Bench.call, call, feeds, seconds=seconds)
        return f"the registered {', '.join(dict.fromkeys(self._standard))}", results

    def _call(self, lineup: ShaderNames) -> BenchCall:
        return BenchCall(self._judge.op.name, lineup, self._judge.typing, self._entrants.case)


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
