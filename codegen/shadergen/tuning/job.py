"""What the C++ tuner is to measure. It is made without knowing the device."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.ops.definition import Op
from shadergen.ops.plan import solve
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import digest_of, op_definitions
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime.candidates import DEVICE, candidates
from shadergen.runtime.selection import Case, Typing
from shadergen.testing.comparing import tolerances
from shadergen.testing.drawing import PERIOD
from shadergen.testing.judge import Exam, Judge
from shadergen.tuning.entrants import checked_case, refuse_empty, registered_ops

FORMAT_KEY, FORMAT = "shadergen_tuner", 1  # the first member of what the program prints


class TunerFeed(NamedTuple):
    inputs: list[bytes]  # a tensor that is longer than its bytes repeats them
    tolerances: list[float]  # of each result


class TunerJob(NamedTuple):
    op: Op
    typing: Typing
    cases: Sequence[Case]
    steps: Mapping[str, Sequence[int]]  # by registered op
    candidates: Mapping[str, Sequence[str]]  # by registered op
    digests: Mapping[str, str]
    all_ops: Sequence[str]  # an op's name in C++ depends on those of the others
    feeds: Sequence[Sequence[TunerFeed]] = ()  # of each case

    def to_json(self) -> dict[str, Any]:
        """The program prints this again, so that its results explain themselves."""
        return {
            "op": self.op.name,
            "dtypes": list(self.typing.values()),
            "cases": [case._asdict() for case in self.cases],
            "digests": self.digests,
        }


def make_job(registry: Registry, op: Op, typing: Typing, cases: Sequence[Case]) -> TunerJob:
    """Raises TypeError or ValueError for a case that no device could measure."""
    steps = registered_ops(registry, op)
    names = {each: _fitting(registry, op, typing, steps[each]) for each in steps}
    cases = [checked_case(op, case) for case in cases]
    for case in cases:
        _taker(registry, op, case, names[op.steps[0].op])
    every = sorted(name for each in names.values() for name in each)
    digests = {name: digest_of(registry.shader(name)) for name in every}
    return TunerJob(op, typing, cases, steps, names, digests, list(op_definitions(registry)))


def with_feeds(job: TunerJob, judge: Judge, registry: Registry) -> TunerJob:
    """Those that `test` and `tune` draw."""
    op, feeds = job.op, []
    lengths = [None if (d := op.draw.get(t.name)) and d.function else PERIOD for t in op.inputs]
    for case in job.cases:
        first = _taker(registry, op, case, job.candidates[op.steps[0].op])
        exam = Exam(judge, case, first, lambda *_: None)
        feeds.append(
            [
                TunerFeed(
                    [
                        array.ravel()[:length].tobytes()
                        for array, length in zip(feed, lengths, strict=True)
                    ],
                    tolerances(op, job.typing, kind),
                )
                for kind, feed in zip(exam.kinds, exam.feeds, strict=True)
            ]
        )
    return job._replace(feeds=feeds)


def _fitting(registry: Registry, op: Op, typing: Typing, steps: Sequence[int]) -> list[str]:
    """The shaders that could serve all these steps on some device."""
    judged = [
        each for at in steps for each in candidates(registry, DeviceProfile(), op, at, typing)
    ]
    unfit = {each.shader.name for each in judged if each.kind not in ("", DEVICE)}
    if names := {each.shader.name for each in judged} - unfit:
        return sorted(names)
    raise ValueError(f"no shader of {op.steps[steps[0]].op} fits {', '.join(op.tags(typing))}")


def _taker(registry: Registry, op: Op, case: Case, shaders: Sequence[str]) -> ShaderInfo:
    """Formulas may read a shader's parameters, so one shader that takes the case is enough."""
    for name, value in case.attrs.items():
        numbers = value if isinstance(value, tuple) else [value]
        if any(isinstance(number, int) and abs(number) >= 2**63 for number in numbers):
            raise ValueError(f"{op.name}: {name} does not fit in 64 bits")
    errors = []
    for name in shaders:
        try:
            refuse_empty(op, solve(op, *case, registry.shader(name).params))
            return registry.shader(name)
        except ValueError as error:
            errors.append(error)
    raise errors[0]
