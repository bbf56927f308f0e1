"""A lineup of shaders in the simulator, at each subgroup size that could matter."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.diagnostics import KernelFault
from shadergen.registry.internals import profiles_of, subgroup_size_of
from shadergen.registry.registry import Registry
from shadergen.runtime.selection import Case
from shadergen.runtime.simulated import SUBGROUP_SIZES
from shadergen.simulator.errors import NotSimulated, TooManySteps
from shadergen.simulator.kernel import uses_subgroups
from shadergen.spirv.code import decode
from shadergen.testing.bench import Arrays, Bench, BenchCall, CannotRun
from shadergen.testing.drawing import WIDE
from shadergen.testing.judge import Exam, Judge
from shadergen.testing.lineups import Lineup
from shadergen.testing.outcomes import FAULT, HANG, Failure
from shadergen.workers.worker import WorkerHung, WorkerLost

_FEW_ELEMENTS = 4  # one feed of so few takes only some of a shader's branches


def sizes_in_profiles(registry: Registry) -> tuple[int, ...]:
    """A profile that does not say allows all."""
    allowed = set()
    for profile in profiles_of(registry).values():
        limits = profile.limits
        least = limits.get("minSubgroupSize", limits.get("subgroupSize", 0))
        most = limits.get("maxSubgroupSize", limits.get("subgroupSize", SUBGROUP_SIZES[-1]))
        allowed |= {size for size in SUBGROUP_SIZES if least <= size <= most}
    return tuple(sorted(allowed)) or SUBGROUP_SIZES


def _listed(sizes: Sequence[int]) -> str:
    return " or ".join(filter(None, (", ".join(map(str, sizes[:-1])), str(sizes[-1]))))


class Simulation:
    def __init__(self, judge: Judge, lineup: Lineup, sizes: Sequence[int], alone: bool) -> None:
        """`alone`: no device runs these shaders, so the simulator takes every feed."""
        self._judge, self._names, self._alone = judge, tuple(s.name for s in lineup), alone
        free = [each for each in lineup if not subgroup_size_of(each)]
        self._varies = any(uses_subgroups(decode(each.spirv)) for each in free)
        self.sizes = sizes if self._varies else sizes[:1]
        self.steps = 0

    def results(self, case: Case, feeds: Arrays) -> Arrays:
        """As the standard for other shaders."""
        call = BenchCall(self._judge.op.name, self._names, self._judge.typing, case)
        return self._simulate(call, feeds, self.sizes[0], [[] for _ in feeds])

    def run(self, exam: Exam) -> Failure | None:
        """Raises NotSimulated, and CannotRun if no size suits the shaders."""
        failures: dict[int, Failure | None] = {}
        for size in self.sizes:
            try:
                failures[size] = self._run_at(exam, size)
            except CannotRun:
                if size == self.sizes[-1] and not failures:
                    raise
        failing = [size for size, failure in failures.items() if failure]
        if not failing or not (failure := failures[failing[0]]):
            return None
        passing = [size for size in failures if size not in failing]
        if not self._varies or (len(failing) > 1 and not passing):
            return failure
        others = f", and not of {_listed(passing)}" if passing else ""
        sizes = f"with a subgroup size of {_listed(failing)}{others}"
        return failure._replace(
            message=f"{failure.message}, {sizes}", is_of_some_sizes=bool(passing)
        )

    def _run_at(self, exam: Exam, size: int) -> Failure | None:
        judge = self._judge
        is_tiny = all(each.size <= _FEW_ELEMENTS for each in exam.feeds[0])
        numbers = range(len(exam.kinds)) if self._alone or is_tiny else [exam.kinds.index(WIDE)]
        call = BenchCall(judge.op.name, self._names, judge.typing, exam.case)
        for number in numbers:
            excused = exam.excused(number)
            try:
                results = self._simulate(call, [exam.feeds[number]], size, [excused])
            except KernelFault as fault:
                message = str(fault).removeprefix(f"{judge.op.name}: ")
                return Failure(FAULT, message, exam.case, notes=exam.notes(number))
            except (TooManySteps, WorkerHung) as endless:
                return Failure(HANG, str(endless), exam.case, notes=exam.notes(number))
            except WorkerLost as lost:
                raise NotSimulated(f"the simulator failed: {lost}") from None
            if failure := exam.verdict(results, [number]):
                return failure
        return None

    def _simulate(self, call: BenchCall, feeds: Arrays, size: int, excused: Arrays) -> Arrays:
        worker, seconds = self._judge.worker, self._judge.seconds
        results, steps = worker.run(Bench.simulate, call, feeds, size, excused, seconds=seconds)
        self.steps += steps // len(self.sizes)
        return results
