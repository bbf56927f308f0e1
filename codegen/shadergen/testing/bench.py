"""What `test` and `tune` run in a worker process: the shaders, and the user's functions."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from shadergen.diagnostics import DeviceError, NoVulkan
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import op_definitions
from shadergen.registry.registry import Registry
from shadergen.runtime.arrays import Array, raw
from shadergen.runtime.calls import OpCall, prepare_call
from shadergen.runtime.device import SIMULATOR, Device
from shadergen.runtime.running import run_call
from shadergen.runtime.selection import Case, Typing
from shadergen.runtime.simulated import Simulator
from shadergen.runtime.tensors import Resource
from shadergen.simulator.errors import NotSimulated
from shadergen.spirv.code import Line
from shadergen.testing.drawing import USUAL, Drawing
from shadergen.testing.functions import UserFunctions

Arrays = list[list[Array]]  # the inputs, or the results, of several calls
_SAMPLE_SECONDS = 0.005
_MOST_REPEATS = 200


class CannotRun(Exception):
    """The call was refused before any shader ran."""


class BenchSetup(NamedTuple):
    registry: Registry
    device: str | None
    cache_dir: Path
    folders: Mapping[str, Path]  # of each op's file
    debug_code: Mapping[str, bytes] = {}
    check: bool | None = True


class BenchCall(NamedTuple):
    op: str
    shaders: tuple[str, ...]  # one for each step
    typing: Typing
    case: Case


class Bench:
    def __init__(self, setup: BenchSetup) -> None:
        self._setup, self._functions = setup, UserFunctions(setup.folders)
        self._ops = {n: Op.from_json(data) for n, data in op_definitions(setup.registry).items()}
        self._simulators: dict[int, Device] = {}  # by subgroup size
        self._timed = ""  # the op, dtypes and case that the next two are for
        self._calls: dict[Sequence[str], OpCall] = {}
        self._inputs: list[Resource] = []

    @cached_property
    def _device(self) -> Device:
        return Device(self._setup.device, check=self._setup.check, cache_dir=self._setup.cache_dir)

    def profile(self, needed: bool = False) -> DeviceProfile | None:
        """Of the Vulkan device; None if only the simulator was asked for, or there is none."""
        wanted = self._setup.device or os.environ.get("SHADERGEN_DEVICE")
        try:
            return None if wanted == SIMULATOR else self._device.profile
        except NoVulkan:
            if wanted or needed:
                raise
            return None

    def forget(self) -> None:
        """So that an op's results do not depend on which ops this worker had before."""
        self._functions.forget()
        self._simulators.clear()

    def feeds(self, drawing: Drawing, wanted: Sequence[tuple[str, int]]) -> Arrays:
        """One for each kind and number."""
        try:
            return [drawing.feed(*w, partial(self._functions.draw, drawing.op)) for w in wanted]
        except ValueError as error:
            raise CannotRun(str(error)) from None

    def refer(self, op: str, attrs: Mapping[str, Any], feeds: Arrays) -> Arrays:
        return [self._functions.refer(self._ops[op], feed, attrs) for feed in feeds]

    def call(self, subject: BenchCall, feeds: Arrays) -> Arrays:
        """The results for each feed, on the Vulkan device."""
        call = self._call(self._device, subject)
        return [_results(call, feed) for feed in feeds]

    def simulate(
        self, subject: BenchCall, feeds: Arrays, size: int, excused: Arrays
    ) -> tuple[Arrays, int]:
        """The same with this subgroup size, and the steps that it took."""
        if size not in self._simulators:
            self._simulators[size] = Device(SIMULATOR, subgroup_size=size)
            setup = self._setup
            _backend(self._simulators[size]).take_debug_code(setup.registry, setup.debug_code.get)
        device = self._simulators[size]
        call, before = self._call(device, subject), _backend(device).steps
        results = [_results(call, *each) for each in zip(feeds, excused, strict=True)]
        return results, _backend(device).steps - before

    def lines(self) -> tuple[set[Line], set[Line]]:
        """Those that have code, and those that have run."""
        found = [_backend(each).lines() for each in self._simulators.values()]
        return set().union(*(a for a, _ in found)), set().union(*(b for _, b in found))

    def prepare(self, subject: BenchCall, drawing: Drawing) -> None:
        """Makes the call and the inputs for timing, which stay here. Raises CannotRun."""
        timed = repr(subject._replace(shaders=()))  # a NaN equals only as text
        if timed != self._timed:
            self._timed, self._calls = timed, {}
            (feed,) = self.feeds(drawing, [(USUAL, 0)])
            self._inputs = [self._device.backend.upload(raw(each)) for each in feed]
        if subject.shaders not in self._calls:
            self._calls[subject.shaders] = self._call(self._device, subject)

    def sample(self, subject: BenchCall, drawing: Drawing) -> float:
        """The device's seconds for one call: the median of a few milliseconds of them."""
        self.prepare(subject, drawing)
        times: list[float] = []
        end = time.perf_counter() + _SAMPLE_SECONDS
        while not times or (time.perf_counter() < end and len(times) < _MOST_REPEATS):
            times.append(self._calls[subject.shaders].time(self._inputs))
        return statistics.median(times)

    def _call(self, device: Device, subject: BenchCall) -> OpCall:
        op, names, typing, case = subject
        shaders = [self._setup.registry.shader(name) for name in names]
        shapes = {name: tuple(shape) for name, shape in case.shapes.items()}
        try:
            return prepare_call(device, self._ops[op], shaders, typing, shapes, case.attrs)
        except NotSimulated:
            raise
        except (DeviceError, ValueError, TypeError) as error:
            raise CannotRun(str(error)) from None


def _backend(device: Device) -> Simulator:
    return cast(Simulator, device.backend)


def _results(call: OpCall, feed: list[Array], excused: Sequence[Array] = ()) -> list[Array]:
    """The outputs start as zeros, so that none can be left over from an earlier shader."""
    tensors, upload = call.tensors, call.device.backend.upload
    inputs: list[Resource] = [upload(raw(each)) for each in feed]
    outputs = [upload(np.zeros(tensors.slots[at].size, np.uint8)) for at in tensors.outputs]
    run_call(call, inputs, outputs, excused)
    found = [
        *zip(tensors.outputs, outputs, strict=True),
        *((n, inputs[n]) for n in tensors.updated),
    ]
    return [tensors.wrap(*each).numpy() for each in found]
