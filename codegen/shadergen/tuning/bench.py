"""Runs an op's shaders on fixed random inputs. It lives in a worker process."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

import numpy as np

from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op
from shadergen.registry.registry import Registry
from shadergen.runtime.arrays import Array
from shadergen.runtime.calls import Call
from shadergen.runtime.device import Device
from shadergen.runtime.memory import Buffer
from shadergen.runtime.selection import Case, Typing
from shadergen.tuning.entrants import Lineup

_SAMPLE_SECONDS = 0.005
_MOST_REPEATS = 200
_SCALES = (1, 16)  # small inputs alone cannot tell relu from a relu that is capped at 6


class Bench:
    def __init__(
        self, registry: Registry, op: Op, typing: Typing, device: str | None, cache_dir: Path
    ) -> None:
        self._registry, self._op, self._typing = registry, op, typing
        self._device = Device(device, cache_dir=cache_dir)
        self._case: Case | None = None
        self._calls: dict[Lineup, Call] = {}
        self._inputs: list[list[Buffer]] = []

    def prepare(self, case: Case, lineup: Lineup) -> None:
        """Raises what a call would, for shapes that the shaders or the device cannot take."""
        if repr(case) != repr(self._case):  # as text, because a NaN equals nothing
            self._case, self._calls, self._inputs = case, {}, []
        if lineup not in self._calls:
            shaders = [self._registry.shader(name) for name in lineup]
            shapes = {name: tuple(shape) for name, shape in case.shapes.items()}
            self._calls[lineup] = Call(
                self._device, self._op, shaders, self._typing, shapes, case.attrs
            )
        if not self._inputs:
            random = np.random.default_rng(0)
            self._inputs = [self._random_inputs(case, random, scale) for scale in _SCALES]

    def results(self, case: Case, lineup: Lineup) -> list[Array]:
        """The outputs for each set of inputs."""
        self.prepare(case, lineup)
        call = self._calls[lineup]
        return [out.numpy() for inputs in self._inputs for out in call.run(inputs, wipe=True)]

    def sample(self, case: Case, lineup: Lineup) -> float:
        """The device's seconds for one call: the median of a few milliseconds of them."""
        self.prepare(case, lineup)
        times: list[float] = []
        end = time.perf_counter() + _SAMPLE_SECONDS
        while not times or (time.perf_counter() < end and len(times) < _MOST_REPEATS):
            times.append(self._calls[lineup].time(self._inputs[0]))
        return statistics.median(times)

    def _random_inputs(self, case: Case, random: np.random.Generator, scale: int) -> list[Buffer]:
        buffers = []
        for tensor in self._op.inputs:
            dtype = DTYPES[self._typing.get(tensor.dtype, tensor.dtype)]
            normal = random.standard_normal(case.shapes[tensor.name], np.float32)
            # Whole numbers may be indices, and 0 and 1 are the likeliest to be valid ones.
            values = normal * scale if dtype.kind == "float" else normal > 0
            buffers.append(self._device.array(values, dtype.numpy).buffer)
        return buffers
