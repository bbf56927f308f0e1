"""Runs one lineup of shaders on cases: in the simulator, and on the device."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Sequence
from contextlib import suppress

from shadergen.diagnostics import DeviceError, LoopsCut
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import interface_of, subgroup_size_of
from shadergen.runtime.selection import Case, unmet_condition
from shadergen.simulator.errors import NotSimulated
from shadergen.testing.bench import Arrays, Bench, BenchCall, CannotRun
from shadergen.testing.functions import BadReference
from shadergen.testing.judge import Exam, Judge
from shadergen.testing.lineups import Lineup, OpShaders
from shadergen.testing.outcomes import CRASH, DIFFERENCE, FAULT, HANG, Failure, Request
from shadergen.testing.sampling import LONG
from shadergen.testing.shrinking import smaller
from shadergen.testing.simulation import Simulation
from shadergen.testing.space import Point, ShapeSpace
from shadergen.workers.worker import WorkerHung, WorkerLost

_MOST_ELEMENTS = 2**26
_SHRINK_TRIES = 150
_LOSS_COST = 25  # in tries, for a new process
_STEPS_BESIDE_A_DEVICE = 1_200_000  # after so many, the larger cases are left to the device
_STEPS_FOR_LONG_CASES = 100_000
_DEVICE = threading.Lock()  # so that no shader is blamed for the hang of another worker's


def _call(judge: Judge, call: BenchCall, feeds: Arrays) -> Arrays:
    with _DEVICE:
        return judge.worker.run(Bench.call, call, feeds, seconds=judge.seconds)


def on_device(judge: Judge, shaders: Sequence[str], exam: Exam) -> Failure | None:
    """Raises CannotRun."""
    call = BenchCall(judge.op.name, tuple(shaders), judge.typing, exam.case)
    feeds = exam.feeds
    try:
        results = _call(judge, call, feeds)
    except WorkerLost as lost:
        return Failure(HANG if isinstance(lost, WorkerHung) else CRASH, str(lost), exam.case)
    except DeviceError as error:
        if isinstance(error, LoopsCut) and _is_long(exam.case):
            raise CannotRun(str(error)) from None
        return Failure(FAULT, str(error).removeprefix(f"{judge.op.name}: "), exam.case)
    return exam.verdict(results, range(len(feeds)))


def _is_long(case: Case) -> bool:
    """A sound kernel may need more work for it than a driver or the simulator allows."""
    return any(abs(size - LONG) < LONG // 4 for shape in case.shapes.values() for size in shape)


class Trial:
    def __init__(
        self,
        judge: Judge,
        request: Request,
        served: OpShaders,
        lineup: Lineup,
        device: DeviceProfile | None,
    ) -> None:
        self._judge, self._request, self._served = judge, request, served
        self._lineup, self._device = lineup, device
        seen = served.op.for_shaders(shader.name for shader in lineup)
        self.space = ShapeSpace(seen, [shader.params for shader in lineup], request.given[0].attrs)
        self.lacks = self._lacks(lineup)  # why no device runs it
        self._simulation = Simulation(judge, lineup, request.subgroup_sizes, bool(self.lacks))
        self.simulated = 0  # cases
        self.not_simulated = ""  # why the simulator has stopped
        self.left_out = ""  # why it has left out some cases
        self._long_steps = 0
        self.compared = False
        self.broken_standard = ""  # the registered shader, if it fails where it should judge

    def _lacks(self, lineup: Lineup) -> str:
        if not self._device:
            return "there is no device"
        needs = ((interface_of(each), subgroup_size_of(each)) for each in lineup)
        missing = dict.fromkeys(name for each in needs for name in self._device.lacks(*each))
        return f"the device lacks {', '.join(missing)}" if missing else ""

    def run(self, case: Case) -> Failure | None:
        """Raises CannotRun and BadReference."""
        if not self.lacks and self._simulation.steps > _STEPS_BESIDE_A_DEVICE:
            self.not_simulated = self.not_simulated or "the others would take long"
        exam = self._exam(case)
        failure = None
        if not self.lacks and _is_long(case) and self._long_steps > _STEPS_FOR_LONG_CASES:
            self.left_out = f"more with a size near {LONG:,} would take long"
        elif self.lacks or not self.not_simulated:
            before = self._simulation.steps
            failure = self._simulate(exam)
            self._long_steps += self._simulation.steps - before if _is_long(case) else 0
        if self.lacks or (failure and (failure.kind != HANG or failure.is_of_some_sizes)):
            return failure
        if failure:  # perhaps it is only slow, which the device will show
            self.not_simulated, self.simulated = "it takes too many steps", self.simulated - 1
        found = on_device(self._judge, [each.name for each in self._lineup], exam)
        if found and failure:
            return found._replace(notes=(*found.notes, f"in the simulator: {failure.message}"))
        return found

    def _exam(self, case: Case) -> Exam:
        try:
            planned = self.space.plan(case)
        except ValueError as error:
            raise CannotRun(str(error)) from None
        if max(map(math.prod, [*case.shapes.values(), *planned.outputs.values()])) > _MOST_ELEMENTS:
            raise CannotRun(f"a tensor would have more than {_MOST_ELEMENTS:,} elements")
        exam = Exam(self._judge, case, self._lineup[0], self._standard)
        self.compared |= bool(exam.expected)
        return exam

    def _simulate(self, exam: Exam) -> Failure | None:
        try:
            failure = self._simulation.run(exam)
        except (NotSimulated, CannotRun) as refusal:
            if self.lacks:
                raise CannotRun(str(refusal)) from None
            if isinstance(refusal, NotSimulated):
                self.not_simulated = refusal.args[0]
            return None
        if (
            failure
            and failure.kind == HANG
            and self.lacks
            and self.simulated
            and _is_long(exam.case)
        ):
            raise CannotRun(failure.message)
        self.simulated += 1
        return failure and failure._replace(is_simulated=True)

    def shrink(self, point: Point | None, failure: Failure) -> Failure:
        """The same kind of failure on a small case, confirmed in a new process."""
        if failure.kind == HANG:
            return failure  # each try could take the whole time limit
        tries, shrunk = _SHRINK_TRIES, failure
        while point is not None and tries > 0:
            options, point = smaller(self.space, point), None
            for option, case in itertools.islice(options, tries):
                found = self._again(case, failure)
                tries -= _LOSS_COST if found and found.kind in (CRASH, HANG) else 1
                if found and found.kind == failure.kind:
                    point, shrunk = option, found
                if point is not None or tries <= 0:
                    break
        if failure.is_simulated:  # which always does the same
            return self._with_the_device_s_view(shrunk)
        # A faulty shader may have damaged the process, so none is kept after one.
        for each in [shrunk] if shrunk is failure else [shrunk, failure]:
            self._judge.worker.close()
            if again := self._again(each.case, failure):
                self._judge.worker.close()
                return self._with_the_simulator_s_view(again._replace(notes=each.notes))
        return failure._replace(repeats=False)

    def _again(self, case: Case, failure: Failure) -> Failure | None:
        with suppress(CannotRun, BadReference):
            if failure.is_simulated:
                return self._simulate(self._exam(case))
            return on_device(self._judge, [each.name for each in self._lineup], self._exam(case))
        return None

    def _with_the_simulator_s_view(self, failure: Failure) -> Failure:
        """With every feed, it may know the line."""
        if failure.kind != DIFFERENCE or self.not_simulated:
            return failure
        simulation = Simulation(self._judge, self._lineup, self._request.subgroup_sizes, True)
        with suppress(CannotRun, BadReference, NotSimulated):
            if (found := simulation.run(self._exam(failure.case))) and found.kind == FAULT:
                return failure._replace(
                    notes=(*failure.notes, f"in the simulator: {found.message}")
                )
        return failure

    def _with_the_device_s_view(self, failure: Failure) -> Failure:
        if self.lacks or not self._device:
            return failure
        found = self._again(failure.case, failure._replace(is_simulated=False))
        self._judge.worker.close()
        if found and found.message == failure.message:
            return failure
        note = f"on {self._device.name}: {found.message if found else 'this case passes'}"
        return failure._replace(notes=(*failure.notes, note))

    def _standard(self, case: Case, feeds: Arrays) -> tuple[str, Arrays] | None:
        """Without a reference, the registered shaders judge the others."""
        judge, standards = self._judge, itertools.product(*self._served.registered)
        standard = next((each for each in standards if _serves(judge.op, each, case)), None)
        if standard is None or standard == self._lineup or self.broken_standard:
            return None
        names = ", ".join(shader.name for shader in standard if shader not in self._lineup)
        call = BenchCall(judge.op.name, tuple(each.name for each in standard), judge.typing, case)
        try:
            if self._lacks(standard):
                simulation = Simulation(judge, standard, self._request.subgroup_sizes, True)
                return f"the registered {names}", simulation.results(case, feeds)
            return f"the registered {names}", _call(judge, call, feeds)
        except (CannotRun, NotSimulated, LoopsCut):
            return None
        except (DeviceError, WorkerLost):
            self.broken_standard = names
            judge.worker.close()
            return None


def _serves(op: Op, lineup: Lineup, case: Case) -> bool:
    try:
        return not unmet_condition(op, lineup, case)
    except ValueError:  # a condition of the op itself may read a shader's parameters
        return False
