"""The one judge of `test` and `tune`: what a lineup of shaders gets, and what it must give."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shadergen.diagnostics import Diagnostic, Location, plural
from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op
from shadergen.ops.plan import solve
from shadergen.registry.internals import interface_of
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.arrays import Array
from shadergen.runtime.selection import Case, Typing
from shadergen.spirv.indices import index_sources, quantity_sources
from shadergen.testing import comparing
from shadergen.testing.bench import Arrays, Bench
from shadergen.testing.drawing import WIDE, Drawing
from shadergen.testing.functions import BadReference
from shadergen.testing.lineups import OpShaders
from shadergen.testing.outcomes import DIFFERENCE, Failure
from shadergen.workers.worker import Worker, WorkerLost

_MORE_FEEDS = 8
_FEW_ELEMENTS = 256

# Who gives the expected results of an op without a reference, and how. None if nobody can.
Standard = Callable[[Case, Arrays], tuple[str, Arrays] | None]


def _inputs(served: OpShaders, sources: Callable[[bytes], set[tuple[int, int]]]) -> set[str]:
    """Those that are bound to such sources. Through a temporary, any may be one."""
    op, found = served.op, set()
    for lineup in served.lineups():
        for step, shader in zip(op.steps, lineup, strict=True):
            places, bound = sources(shader.spirv), op.bind(step, interface_of(shader))
            found |= {t.name for b, t in bound.items() if (b.set, b.binding) in places}
    inputs = {tensor.name for tensor in op.inputs}
    return inputs if len(op.steps) > 1 and found - inputs else found & inputs


class Judge(NamedTuple):
    """Of one op with one choice of dtypes."""

    worker: Worker
    op: Op
    typing: Typing
    folder: Path  # of the op's file
    narrow: set[str]  # the inputs whose whole numbers must stay small
    seed: int
    seconds: float


def judge_for(worker: Worker, served: OpShaders, folder: Path, seed: int, seconds: float) -> Judge:
    op, typing = served.op, served.typing
    dtypes = {tensor.name: tensor.dtype_in(typing) for tensor in op.inputs}
    whole = {name for name, dtype in dtypes.items() if "int" in dtype}
    words = {name for name in whole if DTYPES[dtypes[name]].bits >= 32}  # too many for a float
    narrow = whole and whole & _inputs(served, index_sources)
    narrow = narrow | (words and words & _inputs(served, quantity_sources))
    return Judge(worker, op, typing, folder, narrow, seed, seconds)


class Exam:
    """One case: its feeds, and the results that are expected. Raises CannotRun and BadReference."""

    def __init__(self, judge: Judge, case: Case, first: ShaderInfo, standard: Standard) -> None:
        self._judge, self.case, self._standard = judge, case, standard
        op = judge.op
        self._values = solve(op, *case, first.params)  # with defaults, and each -1 filled in
        self.drawing = Drawing(op, judge.typing, self._values, set(judge.narrow), judge.seed)
        self.kinds = self.drawing.kinds
        self.feeds = self._draw([(kind, 0) for kind in self.kinds])
        self.who = ""

    @cached_property
    def expected(self) -> Arrays:
        """For each feed; none if nobody can tell, or there is nothing to tell."""
        judge = self._judge
        if not any(all(self._values[tensor.name]) for tensor in judge.op.results):
            return []  # and a reference need not cope with this
        try:
            return self._expect(self.feeds)
        except BadReference:
            if not (widened := self.drawing.widened):
                raise
        # It may take whole numbers as indices where the shaders do not.
        self.drawing = self.drawing._replace(narrow={*judge.narrow, *widened})
        self.feeds = self._draw([(kind, 0) for kind in self.kinds])
        expected = self._expect(self.feeds)
        judge.narrow.update(widened)
        return expected

    def excused(self, feed: int) -> list[Array]:
        """Where the reference has no number, a shader's result may be undefined."""
        return [np.asarray(each != each) for each in self.expected[feed]] if self.expected else []

    def verdict(self, results: Arrays, feeds: Sequence[int]) -> Failure | None:
        """`results` are those of the feeds with these numbers."""
        for got, number in zip(results, feeds if self.expected else (), strict=False):
            kind, wanted = self.kinds[number], self.expected[number]
            if not self._differences(kind, got, [wanted]) or self._agrees_in_float(got, number):
                continue
            # A small output may be near 0 by chance, which says nothing of its usual size.
            few = any(each.size < _FEW_ELEMENTS for each in got)
            more = self._draw([(kind, n + 1) for n in range(_MORE_FEEDS)]) if few else []
            if found := self._differences(kind, got, [wanted, *(more and self._expect(more))]):
                message = f"its results differ from those of {self.who}"
                return Failure(DIFFERENCE, message, self.case, found, notes=self.notes(number))
        return None

    def _agrees_in_float(self, got: list[Array], number: int) -> bool:
        """NumPy sums halves in half along most axes, so the reference may be the one that errs."""
        feed = self.feeds[number]
        if not self._judge.op.reference or not any(each.dtype == np.float16 for each in feed):
            return False
        wider = [each.astype(np.float32) if each.dtype == np.float16 else each for each in feed]
        try:
            return not self._differences(self.kinds[number], got, self._expect([wider]))
        except BadReference:
            return False

    def notes(self, feed: int) -> tuple[str, ...]:
        if self.kinds[feed] != WIDE or not (widened := self.drawing.widened):
            return ()
        return (
            f"{', '.join(widened)}: any value of the dtype is drawn, unless `draw` gives a range",
        )

    def _differences(
        self, kind: str, got: list[Array], samples: Arrays
    ) -> tuple[comparing.Difference, ...]:
        """From the first sample. The others only show how large such results are."""
        op, found = self._judge.op, []
        for at, tolerance in enumerate(comparing.tolerances(op, self._judge.typing, kind)):
            typical = comparing.typical_size(sample[at] for sample in samples)
            name = op.results[at].name
            found.append(comparing.compare(name, got[at], samples[0][at], tolerance, typical))
        return tuple(difference for difference in found if difference)

    def _draw(self, wanted: Sequence[tuple[str, int]]) -> Arrays:
        judge = self._judge
        try:
            return judge.worker.run(Bench.feeds, self.drawing, wanted, seconds=judge.seconds)
        except WorkerLost as lost:
            raise BadReference(Diagnostic(f"the draw of {judge.op.name} failed: {lost}")) from None

    def _expect(self, feeds: Arrays) -> Arrays:
        judge, op = self._judge, self._judge.op
        if not op.reference:
            self.who, results = self._standard(self.case, feeds) or ("", [])
            return results
        self.who, attrs = "the reference", {attr.name: self._values[attr.name] for attr in op.attrs}
        try:
            results = judge.worker.run(Bench.refer, op.name, attrs, feeds, seconds=judge.seconds)
            problems: Iterable[str] = map(self._misfit, results)
        except WorkerLost as lost:
            problems = [f"failed: {lost}"]
        if problem := next(filter(None, problems), ""):
            where = Location(str(judge.folder / op.reference.file))
            raise BadReference(Diagnostic(f"the reference of {op.name} {problem}", where))
        return results

    def _misfit(self, results: list[Array]) -> str:
        shapes = {tensor.name: self._values[tensor.name] for tensor in self._judge.op.results}
        if len(results) != len(shapes):
            return f"returned {plural(len(results), 'value')} for {', '.join(shapes)}"
        for array, (name, shape) in zip(results, shapes.items(), strict=True):
            if array.dtype.kind not in "biuf":
                return f"returned no array of real numbers for {name}"
            if array.shape != shape:
                return f"returned the shape {array.shape} for {name}, which has the shape {shape}"
        return ""
