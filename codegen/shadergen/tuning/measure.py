"""Times the shaders that could serve an op, once their results are checked."""

from __future__ import annotations

import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.diagnostics import DeviceError
from shadergen.model.dtypes import DTYPES
from shadergen.ops import fit
from shadergen.registry.dispatch import OVERRIDE, decide, make_key
from shadergen.registry.interface import Interface
from shadergen.registry.internals import (
    interface_of,
    overrides_of,
    subgroup_size_of,
)
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime import arguments
from shadergen.runtime.arrays import Array
from shadergen.runtime.calls import Call
from shadergen.runtime.library import Library
from shadergen.runtime.memory import Buffer
from shadergen.runtime.selection import Typing, misfit, select
from shadergen.tuning.contest import Contest, Timing, clear_winner

_SAMPLE_SECONDS = 0.005  # long enough to hide the cost of a submission
_MOST_REPEATS = 200
_TOLERANCES = {"float16": 5e-3, "float32": 1e-4, "float64": 1e-10}  # of the largest result
_SCALES = (1, 16)  # small inputs alone cannot tell relu from a relu that is capped at 6


def tune(
    lib: Library,
    name: str,
    shapes: Mapping[str, Sequence[int]],
    attrs: Mapping[str, Any],
    typing: Typing,
    rounds: int = 15,
) -> list[Contest]:
    """One contest for each registered op among the steps. Raises what a call of the op would."""
    with lib.device.lock:
        lib.device.check_open()
        trial = _Trial(lib, name, shapes, attrs, typing)
        registered = dict.fromkeys(step.op for step in trial.op.steps)
        return [trial.contest(each, rounds) for each in registered]


class _Trial:
    """An op with fixed random inputs, on which shaders take turns."""

    def __init__(
        self,
        lib: Library,
        name: str,
        shapes: Mapping[str, Sequence[int]],
        attrs: Mapping[str, Any],
        typing: Typing,
    ) -> None:
        op = self.op = lib[name].definition
        self._registry, self._device, self._typing = lib.registry, lib.device, typing
        output_shapes = lib[name].infer(**shapes, **attrs)
        if any(0 in shape for shape in (*output_shapes.values(), *shapes.values())):
            raise ValueError(f"{name}: an empty tensor cannot tell a wrong shader from a right one")
        self._shapes = {tensor.name: tuple(shapes[tensor.name]) for tensor in op.inputs}
        self._attrs = arguments.read_attrs(op, attrs)
        self._current = select(lib.registry, lib.device.profile, op, typing)
        self._call(self._current)  # refuses sizes beyond the device before inputs are made
        random = np.random.default_rng(0)
        self._inputs = [self._random_inputs(random, scale) for scale in _SCALES]

    def _random_inputs(self, random: np.random.Generator, scale: int) -> list[Buffer]:
        buffers = []
        for tensor in self.op.inputs:
            dtype = DTYPES[self._typing.get(tensor.dtype, tensor.dtype)]
            normal = random.standard_normal(self._shapes[tensor.name], np.float32)
            # Whole numbers may be indices, and 0 and 1 are the likeliest to be valid ones.
            values = normal * scale if dtype.kind == "float" else normal > 0
            buffers.append(self._device.array(values, dtype.numpy).buffer)
        return buffers

    def _call(self, shaders: Sequence[ShaderInfo]) -> Call:
        return Call(self._device, self.op, shaders, self._typing, self._shapes, self._attrs)

    def _results(self, call: Call) -> list[Array]:
        return [out.numpy() for inputs in self._inputs for out in call.run(inputs, wipe=True)]

    def contest(self, registered: str, rounds: int) -> Contest:
        registry, tags = self._registry, self.op.tags(self._typing)
        keys = registry.table()[registered]
        if OVERRIDE in keys or registered in overrides_of(registry):
            raise ValueError(f"{registered} has an override, which comes before any tuned shader")
        steps = [index for index, step in enumerate(self.op.steps) if step.op == registered]
        current = self._current[steps[0]].name

        def using(shader: ShaderInfo) -> Call:
            shaders = list(self._current)
            for index in steps:
                shaders[index] = shader
            return self._call(shaders)

        # The standard is the shader that the author registered, not an earlier winner.
        standard = decide(keys, tags, self._needs, self._device.profile)[0] or current
        expected = self._results(using(registry.shader(standard)))
        templates = {registry.shader(name).template for name in keys.values()}
        # A few numbers can agree by chance, so another op's shader is never taken on that evidence.
        owners = {name: op for op, row in registry.table().items() for name in row.values()}
        calls, rejected = {}, {}
        for shader in map(registry.shader, registry.names()):
            if shader.template not in templates and shader.name != current:
                continue
            why = self._unfit(shader, steps)
            if not why and shader.name in owners and shader.name not in keys.values():
                why = f"it is registered for {owners[shader.name]}"
            if not why:
                try:
                    calls[shader.name] = using(shader)
                except (DeviceError, ValueError) as error:
                    why = str(error)
            if not why and shader.name != standard:
                results = self._results(calls[shader.name])
                if not all(map(_agree, results, expected)):
                    why = f"its results differ from those of {standard}"
                    del calls[shader.name]
            if why:
                rejected[shader.name] = why

        timings = _measure(calls, self._inputs[0], rounds)
        winner = clear_winner(timings, current)
        if current in rejected:
            winner = winner or standard
        return Contest(registered, make_key(tags), current, standard, timings, rejected, winner)

    def _needs(self, name: str) -> tuple[Interface, int]:
        shader = self._registry.shader(name)
        return interface_of(shader), subgroup_size_of(shader)

    def _unfit(self, shader: ShaderInfo, steps: list[int]) -> str:
        interface = interface_of(shader)
        if missing := self._device.profile.lacks(interface, subgroup_size_of(shader)):
            return f"the device lacks {', '.join(missing)}"
        for index in steps:
            if problem := misfit(self.op, index, shader):
                return problem
            if problem := fit.type_problem(self.op, index, interface, self._typing):
                return problem
        return ""


def _agree(result: Array, expected: Array) -> bool:
    if result.shape != expected.shape:
        return False
    if expected.dtype.kind != "f":
        return bool(np.array_equal(result, expected))
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    margin = largest * _TOLERANCES[expected.dtype.name]
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.allclose(result, expected, rtol=0, atol=margin, equal_nan=True))


def _measure(calls: Mapping[str, Call], inputs: list[Buffer], rounds: int) -> dict[str, Timing]:
    def seconds(call: Call, repeats: int) -> float:
        started = time.perf_counter()
        call.run(inputs, repeats)
        return (time.perf_counter() - started) / repeats

    warm = {name: min(seconds(call, 1) for _ in range(3)) for name, call in calls.items()}
    repeats = {name: min(int(_SAMPLE_SECONDS / warm[name]) + 1, _MOST_REPEATS) for name in calls}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    # In turns, back and forth, so that a change of clock speed or load falls on all alike.
    order = list(calls)
    for _ in range(rounds):
        for name in order:
            samples[name].append(seconds(calls[name], repeats[name]))
        order.reverse()
    return {name: Timing(*statistics.quantiles(times)) for name, times in samples.items()}
