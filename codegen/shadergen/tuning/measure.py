"""Times the shaders that could serve an op, once their results are checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np

from shadergen.diagnostics import DeviceError, KernelFault
from shadergen.ops import fit
from shadergen.ops.case_sizes import case_sizes
from shadergen.ops.plan import plan, solve
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import OVERRIDE, make_key
from shadergen.registry.internals import interface_of
from shadergen.runtime import arguments
from shadergen.runtime.arrays import Array
from shadergen.runtime.candidates import candidates
from shadergen.runtime.isolation import Worker, WorkerLost
from shadergen.runtime.library import Library
from shadergen.runtime.selection import Case, Typing, select, unmet_condition
from shadergen.tuning.bench import Bench, Lineup
from shadergen.tuning.contest import Contest, Timing

_TOLERANCES = {"half": 5e-3, "float": 1e-4, "double": 1e-10}  # of the largest result
_TO_PREPARE = 300  # seconds for the driver to compile a shader, and for making the inputs


def measure(
    lib: Library,
    name: str,
    cases: Sequence[Case],
    typing: Typing,
    *,
    device: str | None,
    cache_dir: Path,
    rounds: int,
    seconds: float,
) -> list[Contest]:
    """An undecided contest for each registered op among the steps, at each case.

    Raises what a call of the op would. A run that takes over `seconds` counts as a hang.
    """
    op = lib[name].definition
    faulty: dict[str, dict[str, str]] = {step.op: {} for step in op.steps}
    for registered in faulty:
        if OVERRIDE in lib.registry.table()[registered]:
            raise ValueError(f"{registered} has an override, which comes before any tuned shader")
    with Worker(Bench, lib.registry, op, typing, device, cache_dir) as worker:
        trials = [_Trial(lib, name, case, typing, worker, seconds) for case in cases]
        return [trial.contest(each, faulty[each], rounds) for each in faulty for trial in trials]


class _Trial:
    """An op at one case, where shaders take turns."""

    def __init__(
        self, lib: Library, name: str, case: Case, typing: Typing, worker: Worker, seconds: float
    ) -> None:
        op = self._op = lib[name].definition
        self._registry, self._profile, self._typing = lib.registry, lib.device.profile, typing
        self._worker, self._seconds = worker, seconds
        output_shapes = lib[name].infer(**case.shapes, **case.attrs)
        if any(0 in shape for shape in (*output_shapes.values(), *case.shapes.values())):
            raise ValueError(f"{name}: an empty tensor cannot tell a wrong shader from a right one")
        shapes = {tensor.name: tuple(case.shapes[tensor.name]) for tensor in op.inputs}
        self._case = Case(shapes, arguments.read_attrs(op, case.attrs))
        self._current = select(lib.registry, self._profile, op, typing, self._case)
        # The standard is what the author registered, not an earlier winner.
        untuned = DeviceProfile(**{**vars(self._profile), "name": f"{lib.device.name}, untuned"})
        standard = select(lib.registry, untuned, op, typing, self._case)
        self._standard = tuple(shader.name for shader in standard)
        params = [shader.params for shader in standard]
        self._sizes = case_sizes(op, solve(op, *self._case, params[0]))
        self._flops = plan(op.for_shaders(self._standard), *self._case, params).flops

    def contest(self, registered: str, faulty: dict[str, str], rounds: int) -> Contest:
        """Adds to `faulty`, and does not run the shaders that are already in it."""
        steps = [index for index, step in enumerate(self._op.steps) if step.op == registered]
        standard = self._standard[steps[0]]
        names, left_out, other_dtypes = self._candidates(steps)
        lineups = {
            name: tuple(name if at in steps else each for at, each in enumerate(self._standard))
            for name in names
            if name not in faulty and name != standard
        }
        for name, lineup in list(lineups.items()):
            if problem := self._unmet(lineup):
                left_out[name] = problem
                del lineups[name]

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

        sound: dict[str, Lineup] = {}
        with blaming(standard):
            expected = self._results(self._standard)
            sound[standard] = self._standard
        for name in lineups if sound else ():
            with blaming(name):
                if self._agree(self._results(lineups[name]), expected):
                    sound[name] = lineups[name]
                else:
                    faulty[name] = f"its results differ from those of {standard}"
                    self._worker.close()  # it may have written anywhere

        def sample(name: str) -> float | None:
            with blaming(name):
                return self._worker.run(
                    Bench.sample, self._case, sound[name], seconds=self._seconds
                )
            return None

        return Contest(
            op=registered,
            key=make_key(self._op.tags(self._typing)),
            shapes=self._case.shapes,
            attrs=self._case.attrs,
            sizes=self._sizes,
            flops=self._flops,
            current=self._current[steps[0]].name,
            reference=standard,
            timings=_in_turns(list(sound), sample, rounds),
            faulty=dict(faulty),
            left_out=left_out,
            other_dtypes=other_dtypes,
        )

    def _candidates(self, steps: list[int]) -> tuple[list[str], dict[str, str], dict[str, str]]:
        """The shaders to try; those that cannot serve, with why; and those for other dtypes."""
        op, names = self._op, {self._current[steps[0]].name}
        unfit, other_dtypes = {}, {}
        for index in steps:
            for shader, kind, why in candidates(
                self._registry, self._profile, op, index, self._typing
            ):
                if not kind:
                    names.add(shader.name)
                elif fit.type_problem(op, index, interface_of(shader), self._typing):
                    other_dtypes[shader.name] = why
                else:
                    unfit[shader.name] = why
        return sorted(names - unfit.keys() - other_dtypes.keys()), unfit, other_dtypes

    def _unmet(self, lineup: Lineup) -> str:
        shaders = [self._registry.shader(name) for name in lineup]
        try:
            failure = unmet_condition(self._op, shaders, self._case)
        except ValueError as error:
            return str(error)
        return failure[1].replace(lineup[failure[0]], "it", 1) if failure else ""

    def _results(self, lineup: Lineup) -> list[Array]:
        self._worker.run(Bench.prepare, self._case, lineup, seconds=max(self._seconds, _TO_PREPARE))
        return self._worker.run(Bench.results, self._case, lineup, seconds=self._seconds)

    def _agree(self, results: list[Array], expected: list[Array]) -> bool:
        tolerances: Mapping[str, float] = {**_TOLERANCES, **self._op.tolerance}
        dtypes = [self._typing.get(tensor.dtype, tensor.dtype) for tensor in self._op.outputs]
        return all(map(_close, results, expected, cycle(tolerances.get(d, 0) for d in dtypes)))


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
