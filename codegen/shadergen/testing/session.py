"""A whole test run: each op, for each choice of dtypes, with each lineup of shaders."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial

from shadergen.diagnostics import fault, some, suggest
from shadergen.ops.definition import Op, no_such_op
from shadergen.registry.internals import op_definitions
from shadergen.registry.registry import Registry
from shadergen.runtime import arguments
from shadergen.runtime.selection import Case
from shadergen.testing import sampling
from shadergen.testing.bench import Bench, BenchSetup, CannotRun
from shadergen.testing.functions import BadReference
from shadergen.testing.judge import Judge, judge_for
from shadergen.testing.lineups import Lineup, OpShaders, shaders_of
from shadergen.testing.outcomes import (
    FAILED,
    FAULT,
    NOT_TESTED,
    PASSED,
    Findings,
    ReferenceFault,
    Request,
    ShaderResult,
)
from shadergen.testing.simulation import sizes_in_profiles
from shadergen.testing.space import Point
from shadergen.testing.trial import Trial
from shadergen.workers.pool import Pool
from shadergen.workers.worker import Worker


class Session:
    def __init__(
        self,
        pool: Pool,
        setup: BenchSetup,
        request: Request,
        debug_code: Callable[[Iterable[str]], Mapping[str, bytes]],
    ) -> None:
        """Each worker holds a Bench. Raises BuildError for a request that does not fit the ops."""
        self._pool, self._folders = pool, setup.folders
        registry = self._registry = setup.registry
        self._ops = {name: Op.from_json(data) for name, data in op_definitions(registry).items()}
        chosen = _chosen(self._ops, request, registry, setup.folders)
        sizes = request.subgroup_sizes or sizes_in_profiles(registry)
        self._request = request._replace(subgroup_sizes=sizes)
        profile = self._device = pool.workers[0].run(Bench.profile)
        self._served = [
            shaders_of(registry, profile, self._ops, op, typing)
            for op in chosen
            for typing in op.typings()
        ]
        known = {s.name for each in self._served for shaders in each.usable for s in shaders}
        known |= {name for each in self._served for name in (*each.lacking, *each.unfit)}
        for pattern in request.shaders:
            if not any(fnmatchcase(name, pattern) for name in known):
                hint = suggest(pattern, known) or f"there are {some(sorted(known))}"
                raise fault(f"no shader of these ops matches '{pattern}'", hint=hint)
        self._fitting = {name for name in known if any(_offers(r, name) for r in self._served)}
        self._served = [each for each in self._served if _has_dtypes(each, request.dtypes)]
        if not self._served:
            offered = {" ".join(t.values()) for op in chosen for t in op.typings()} - {""}
            hint = f"there are: {'; '.join(sorted(offered))}" if offered else "drop --dtype"
            raise fault(f"none of these ops offers {' '.join(request.dtypes)}", hint=hint)
        lineups = [(each.op.name, one) for each in self._served for one in self._lineups(each)]
        self.total, self._counts = len(lineups), Counter(op for op, _ in lineups)
        code = debug_code({shader.name for _, lineup in lineups for shader in lineup})
        for worker in pool.workers:
            worker.set_up(Bench, setup._replace(debug_code=code))

    def run(self, tick: Callable[[int], None]) -> Findings:
        """A worker takes one op at a time. `tick` counts up to the `total` of lineups."""
        names = dict.fromkeys(each.op.name for each in self._served)
        largest_first = sorted(names, key=lambda name: -self._counts[name])
        by_op = dict(self._pool.map(partial(self._test_op, tick), largest_first))
        findings = self._no_findings()
        for found in (by_op[name] for name in names):
            findings.outcomes.extend(found.outcomes)
            findings.reference_faults.extend(found.reference_faults)
            findings.lines.update(found.lines)
            findings.lines_run.update(found.lines_run)
        if not self._request.ops and not self._request.shaders:
            findings.outcomes.extend(self._undefined())
        return findings

    def _no_findings(self) -> Findings:
        return Findings(
            self._device.name if self._device else "the simulator", [], [], set(), set()
        )

    def _test_op(self, tick: Callable[[int], None], worker: Worker, name: str) -> Findings:
        found, request = self._no_findings(), self._request
        worker.run(Bench.forget)
        for served in (each for each in self._served if each.op.name == name):
            judge = judge_for(worker, served, self._folders[name], request.seed, request.seconds)
            results = {}
            for lineup in self._lineups(served):
                results[lineup] = self._test(judge, served, lineup, found)
                tick(1)
            outcomes = [*_blamed(served, results), *self._left_out(served, found)]
            found.outcomes.extend(o for o in outcomes if any(map(self._wanted, o.shaders)))
        return found

    def _wanted(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._request.shaders or ["*"])

    def _lineups(self, served: OpShaders) -> list[Lineup]:
        lineups = served.lineups()
        others = [
            lineup
            for lineup in lineups[1:]
            if any(self._wanted(name) for name in _subjects(lineup, lineups[0]))
        ]
        # Another lineup cannot be judged without the first, if it shares shaders with that.
        needed = others and len(served.op.steps) > 1
        first = [one for one in lineups[:1] if needed or any(self._wanted(s.name) for s in one)]
        return [*first, *others]

    def _test(
        self, judge: Judge, served: OpShaders, lineup: Lineup, found: Findings
    ) -> ShaderResult:
        op, dtypes = served.op.name, tuple(served.typing.values())
        skipped = ShaderResult(op, dtypes, (), NOT_TESTED, note=f"a function of {op} fails")
        if found.reference_faults:
            return skipped
        trial = Trial(judge, self._request, served, lineup, self._device)
        count, refusals, cases = 0, [], self._cases(trial, lineup)
        for point, case in cases:
            try:
                failure = trial.run(case)
            except CannotRun as refusal:
                refusals.append(str(refusal))
                continue
            except BadReference as error:
                found.reference_faults.append(ReferenceFault(op, dtypes, case, *error.args))
                return skipped
            count += 1
            if failure:
                return ShaderResult(op, dtypes, (), FAILED, count, "", trial.shrink(point, failure))
        if not count or (refusals and served.op.reference and not trial.compared):
            why = refusals[0] if refusals else f"no shape fits: {trial.space.refusal}"
            why = f"{trial.lacks}; {why}" if refusals and self._device and trial.lacks else why
            return skipped._replace(note=why)
        if trial.simulated:
            lines, lines_run = judge.worker.run(Bench.lines)
            found.lines.update(lines)
            found.lines_run.update(lines_run)
        if trial.broken_standard:
            why = f"{op} has no reference, and the registered {trial.broken_standard} fails"
            return skipped._replace(note=why)
        notes = [f"{len(refusals)} more refused: {refusals[0]}"] if refusals else []
        if len(cases) < self._request.cases and not self._request.given[0].shapes:
            notes.insert(0, f"not {self._request.cases}: no more were found that it allows")
        if self._device and trial.lacks:
            notes.append(f"in the simulator only: {trial.lacks}")
        elif why := trial.not_simulated or trial.left_out:
            which = f"{trial.simulated} of them simulated" if trial.simulated else "not simulated"
            notes.append(f"{which}: {why}")
        if names := sorted(judge.narrow - judge.op.draw.keys()):
            notes.append(
                f"{', '.join(names)} taken for indices or counts, and drawn below each size"
            )
        if not trial.compared:
            cause = "no output has elements" if served.op.reference else "there is no reference"
            notes.append(f"in checking mode only: {cause}")
        return ShaderResult(op, dtypes, (), PASSED, count, "; ".join(notes))

    def _cases(self, trial: Trial, lineup: Lineup) -> list[tuple[Point | None, Case]]:
        request, space = self._request, trial.space
        if not request.given[0].shapes:
            edges = sampling.edges(space.op, lineup)
            return [*sampling.sample(space, edges, request.seed, request.cases)]
        return [
            (None, Case(shapes, arguments.read_attrs(space.op, attrs)))
            for shapes, attrs in request.given
        ]

    def _left_out(self, served: OpShaders, found: Findings) -> Iterator[ShaderResult]:
        op, reasons = served.op, dict(served.lacking)
        told = {name for outcome in found.outcomes for name in outcome.shaders}
        reasons |= {n: why for n, why in served.unfit.items() if n not in self._fitting | told}
        if not all(served.usable):
            missing = op.steps[served.usable.index([])].op
            why = f"no shader of {missing} can run with these dtypes"
            reasons |= {shader.name: why for shaders in served.usable for shader in shaders}
            reasons = reasons or {missing: why}
        for name, why in reasons.items():
            yield ShaderResult(
                op.name, tuple(served.typing.values()), (name,), NOT_TESTED, note=why
            )

    def _undefined(self) -> Iterator[ShaderResult]:
        defined = {step.op for op in self._ops.values() for step in op.steps}
        for name, keys in self._registry.table().items():
            if name not in defined:
                for shader in dict.fromkeys(keys.values()):
                    yield ShaderResult(
                        name, (), (shader,), NOT_TESTED, note="its op has no definition"
                    )


def _chosen(
    ops: Mapping[str, Op], request: Request, registry: Registry, defined: Collection[str]
) -> list[Op]:
    hint = "ops are defined in *.ops.yaml files"
    for name in request.ops or (() if ops else defined):
        if name in defined and name not in ops:
            raise fault(no_such_op(name, registry, defined))
        if name not in ops:
            raise fault(f"no op named '{name}'", hint=suggest(name, ops) or hint)
    if not ops:
        raise fault("there is no op to test", hint=hint)
    chosen = [ops[name] for name in dict.fromkeys(request.ops or ops)]
    for op, (shapes, attrs) in itertools.product(chosen, request.given):
        try:
            arguments.read_attrs(op, attrs)
            if unknown := attrs.keys() - {attr.name for attr in op.attrs}:
                raise TypeError(f"{op.name} has no attr '{min(unknown)}'")
            if unknown := shapes.keys() - {tensor.name for tensor in op.inputs}:
                raise TypeError(f"{op.name} has no input '{min(unknown)}'")
            if shapes:
                arguments.bind(op, (), {**shapes, **attrs})
        except TypeError as error:
            raise fault(str(error), hint="" if request.ops else "name the op to test") from None
    return chosen


def _has_dtypes(served: OpShaders, dtypes: tuple[str, ...]) -> bool:
    return served.op.tags(served.typing)[:1] == dtypes or (
        tuple(served.typing.values())[: len(dtypes)] == dtypes
    )


def _offers(served: OpShaders, name: str) -> bool:
    return name in served.lacking or any(s.name == name for each in served.usable for s in each)


def _subjects(lineup: Lineup, first: Lineup) -> tuple[str, ...]:
    """The shaders that a lineup is there to test."""
    return tuple(dict.fromkeys(s.name for s in lineup if lineup == first or s not in first))


def _blamed(served: OpShaders, results: Mapping[Lineup, ShaderResult]) -> Iterator[ShaderResult]:
    """The outcome of each shader, given that of each lineup."""
    first = next(iter(served.lineups()), ())
    culprits = _culprits(first, results)
    for lineup, outcome in results.items():
        subjects = _subjects(lineup, first)
        inherited = [shader.name for shader in lineup if shader.name in culprits]
        if outcome.failure and inherited:
            if lineup == first:
                yield outcome._replace(shaders=culprits)
            note = f"it runs together with {' and '.join(inherited)}, which fails"
            outcome = ShaderResult(outcome.op, outcome.dtypes, (), NOT_TESTED, note=note)
        yield from (outcome._replace(shaders=(name,)) for name in subjects if name not in culprits)


def _culprits(first: Lineup, results: Mapping[Lineup, ShaderResult]) -> tuple[str, ...]:
    """The shaders to blame, if the first lineup fails."""
    failure = results[first].failure if first in results else None
    if failure is None:
        return ()
    names = _subjects(first, first)
    # The checking mode starts its message with the shaders at fault.
    named = re.match(r"\S+( and \S+)*", failure.message) if failure.kind == FAULT else None
    if named and (blamed := tuple(name for name in names if name in named[0].split())):
        return blamed
    passing = [lineup for lineup, outcome in results.items() if outcome.status == PASSED]
    cleared = {shader.name for lineup in passing for shader in lineup}
    return tuple(name for name in names if name not in cleared) or names
