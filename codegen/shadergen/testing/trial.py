"""Runs one lineup of shaders on cases, and judges what it gives."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from pathlib import Path

from shadergen.diagnostics import DeviceError, Diagnostic, Location, plural
from shadergen.ops.definition import Op
from shadergen.ops.plan import Plan, solve
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Case, unmet_condition
from shadergen.testing import values
from shadergen.testing.bench import BadReference, Bench, CannotRun
from shadergen.testing.lineups import Lineup, OpShaders
from shadergen.testing.outcomes import CRASH, DIFFERENCE, FAULT, HANG, Failure, Request
from shadergen.testing.shrinking import smaller
from shadergen.testing.space import Point, ShapeSpace
from shadergen.workers.worker import Worker, WorkerHung, WorkerLost

Arrays = list[list[Array]]  # the inputs, or the outputs, of several calls
_SCALES = (1, 4)  # small inputs alone cannot tell relu from a relu that is capped at 6
_MORE_DRAWS = 8
_FEW_ELEMENTS = 256
_MOST_ELEMENTS = 2**26
_SHRINK_TRIES = 150
_LOSS_COST = 25  # in tries, for a new process


class Trial:
    def __init__(
        self, worker: Worker, request: Request, served: OpShaders, lineup: Lineup, path: Path | None
    ) -> None:
        """`path` is the file of the op's reference."""
        self._worker, self._request, self._served = worker, request, served
        self._op, self._lineup, self._path = served.op, lineup, path
        seen = served.op.for_shaders(shader.name for shader in lineup)
        self.space = ShapeSpace(seen, [shader.params for shader in lineup], request.given[0].attrs)
        self.compared = False
        self.broken_standard = ""  # the registered shader, if it fails where it should judge

    def run(self, case: Case) -> Failure | None:
        """Raises CannotRun and BadReference."""
        try:
            planned = self.space.plan(case)
        except ValueError as error:
            raise CannotRun(str(error)) from None
        shapes = [*case.shapes.values(), *planned.outputs.values()]
        if max(map(math.prod, shapes)) > _MOST_ELEMENTS:
            raise CannotRun(f"a tensor would have more than {_MOST_ELEMENTS:,} elements")
        feeds = [self._inputs(case, planned, 0, scale) for scale in _SCALES]
        try:
            results = self._call(self._lineup, case, feeds)
        except WorkerLost as lost:
            return Failure(HANG if isinstance(lost, WorkerHung) else CRASH, str(lost), case)
        except DeviceError as error:
            return Failure(FAULT, str(error).removeprefix(f"{self._op.name}: "), case)
        if not any(output.size for output in results[0]):
            return None  # and a reference need not cope with this
        judge, expected = self._expected(case, planned, feeds)
        self.compared |= bool(expected)
        for scale, got, wanted in zip(_SCALES, results, expected, strict=False):
            if self._differences(got, [wanted]):
                # A small output may be near 0 by chance, which says nothing of its usual size.
                few = any(output.size < _FEW_ELEMENTS for output in got)
                draws = range(1, _MORE_DRAWS + 1) if few else ()
                more = [self._inputs(case, planned, draw, scale) for draw in draws]
                samples = [wanted, *self._expected(case, planned, more)[1]]
                if differences := self._differences(got, samples):
                    message = f"its results differ from those of {judge}"
                    return Failure(DIFFERENCE, message, case, differences)
        return None

    def shrink(self, point: Point | None, failure: Failure) -> Failure:
        """The same kind of failure on a small case, confirmed in a new process."""
        if failure.kind == HANG:
            return failure  # each try could take the whole time limit
        tries, shrunk = _SHRINK_TRIES, failure
        while point is not None and tries > 0:
            options, point = smaller(self.space, point), None
            for option, case in itertools.islice(options, tries):
                found = self._try(case)
                tries -= _LOSS_COST if found and found.kind in (CRASH, HANG) else 1
                if found and found.kind == failure.kind:
                    point, shrunk = option, found
                if point is not None or tries <= 0:
                    break
        # A faulty shader may have damaged the process, so none is kept after one.
        for each in [shrunk] if shrunk is failure else [shrunk, failure]:
            self._worker.close()
            if again := self._try(each.case):
                self._worker.close()
                return again
        return failure._replace(repeats=False)

    def _try(self, case: Case) -> Failure | None:
        try:
            return self.run(case)
        except (CannotRun, BadReference):
            return None

    def _inputs(self, case: Case, planned: Plan, draw: int, scale: int) -> list[Array]:
        shapes, seed = {**case.shapes, **planned.outputs}, (self._request.seed, draw, scale)
        return values.random_inputs(self._op, self._served.typing, shapes, seed, scale)

    def _call(self, lineup: Lineup, case: Case, feeds: Arrays) -> Arrays:
        job = (self._op.name, [shader.name for shader in lineup], self._served.typing, case, feeds)
        return self._worker.run(Bench.call, *job, seconds=self._request.seconds)

    def _differences(self, got: list[Array], samples: Arrays) -> tuple[values.Difference, ...]:
        """From the first sample. The others only show how large such results are."""
        found = []
        for at, tensor in enumerate(self._op.outputs):
            tolerance = values.tolerance(self._op, self._served.typing, tensor)
            typical = values.typical_size(sample[at] for sample in samples)
            found.append(values.compare(tensor.name, got[at], samples[0][at], tolerance, typical))
        return tuple(difference for difference in found if difference)

    def _expected(self, case: Case, planned: Plan, feeds: Arrays) -> tuple[str, Arrays]:
        """Who judges, and the results. There are none if nothing can judge."""
        if self._path:
            return "the reference", self._refer(self._path, case, planned, feeds)
        standards = itertools.product(*self._served.registered)
        standard = next((each for each in standards if _serves(self._op, each, case)), None)
        if standard is None or standard == self._lineup or self.broken_standard:
            return "", []
        names = ", ".join(shader.name for shader in standard if shader not in self._lineup)
        try:
            return f"the registered {names}", self._call(standard, case, feeds)
        except CannotRun:
            return "", []
        except DeviceError:
            self.broken_standard = names
            self._worker.close()
            return "", []

    def _refer(self, path: Path, case: Case, planned: Plan, feeds: Arrays) -> Arrays:
        op = self._op
        solved = solve(op, *case, self._lineup[0].params)  # with defaults, and each -1 filled in
        attrs = {attr.name: solved[attr.name] for attr in op.attrs}
        try:
            job = (op.name, path, attrs, feeds)
            results = self._worker.run(Bench.refer, *job, seconds=self._request.seconds)
            problems: Iterable[str] = (_misfit(outputs, planned) for outputs in results)
        except WorkerLost as lost:
            problems = [f"failed: {lost}"]
        if problem := next(filter(None, problems), ""):
            message = f"the reference of {op.name} {problem}"
            raise BadReference(Diagnostic(message, Location(str(path))))
        return results


def _serves(op: Op, lineup: Lineup, case: Case) -> bool:
    try:
        return not unmet_condition(op, lineup, case)
    except ValueError:  # a condition of the op itself may read a shader's parameters
        return False


def _misfit(outputs: list[Array], planned: Plan) -> str:
    if len(outputs) != len(planned.outputs):
        return f"returned {plural(len(outputs), 'value')} for {', '.join(planned.outputs)}"
    for array, (name, shape) in zip(outputs, planned.outputs.items(), strict=True):
        if array.dtype.kind not in "biuf":
            return f"returned no array of real numbers for {name}"
        if array.shape != shape:
            return f"returned the shape {array.shape} for {name}, which has the shape {shape}"
    return ""
