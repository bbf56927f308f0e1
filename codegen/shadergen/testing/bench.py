"""What `test` and `tune` run in a worker process: the shaders, and the user's references."""

from __future__ import annotations

import runpy
import statistics
import sys
import time
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shadergen.diagnostics import DeviceError, Diagnostic, Location, suggest
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import op_definitions
from shadergen.registry.registry import Registry
from shadergen.runtime.arrays import Array
from shadergen.runtime.calls import OpCall
from shadergen.runtime.device import Device
from shadergen.runtime.memory import Buffer
from shadergen.runtime.selection import Case, Typing
from shadergen.testing.values import timing_inputs

_SAMPLE_SECONDS = 0.005
_MOST_REPEATS = 200
_SCALES = (1, 16)  # small inputs alone cannot tell relu from a relu that is capped at 6


class CannotRun(Exception):
    """The call was refused before any shader ran."""


class BadReference(Exception):
    """Its argument is a Diagnostic."""


class Bench:
    """`names` are the shaders that run, one for each step of the op."""

    def __init__(
        self, registry: Registry, device: str | None, cache_dir: Path, check: bool | None
    ) -> None:
        self._registry = registry
        self._ops = {n: Op.from_json(data) for n, data in op_definitions(self._registry).items()}
        self._device = Device(device, check=check, cache_dir=cache_dir)
        self._modules: dict[Path, dict[str, Any]] = {}
        self._prepared = ""  # the op, dtypes and case that the next two are for
        self._calls: dict[Sequence[str], OpCall] = {}
        self._inputs: list[list[Buffer]] = []

    def profile(self) -> DeviceProfile:
        return self._device.profile

    def call(
        self, op: str, names: Sequence[str], typing: Typing, case: Case, feeds: list[list[Array]]
    ) -> list[list[Array]]:
        """The outputs for each list of inputs."""
        with self._device.lock:
            try:
                call = self._call(op, names, typing, case)
            except (DeviceError, ValueError, TypeError) as error:
                raise CannotRun(str(error)) from None
            buffers = [self._upload(inputs) for inputs in feeds]
            return [[output.numpy() for output in call.run(each)] for each in buffers]

    def prepare(self, op: str, names: tuple[str, ...], typing: Typing, case: Case) -> None:
        """Makes the call and the inputs for timing, which stay here. Raises what a call would."""
        if (subject := repr((op, typing, case))) != self._prepared:  # a NaN equals only as text
            self._prepared, self._calls, self._inputs = subject, {}, []
        if names not in self._calls:
            self._calls[names] = self._call(op, names, typing, case)
        if not self._inputs:
            random = np.random.default_rng(0)
            self._inputs = [
                self._upload(timing_inputs(self._ops[op], typing, case.shapes, random, scale))
                for scale in _SCALES
            ]

    def results(self, op: str, names: tuple[str, ...], typing: Typing, case: Case) -> list[Array]:
        """The outputs for each set of prepared inputs."""
        self.prepare(op, names, typing, case)
        call = self._calls[names]
        return [out.numpy() for inputs in self._inputs for out in call.run(inputs, wipe=True)]

    def sample(self, op: str, names: tuple[str, ...], typing: Typing, case: Case) -> float:
        """The device's seconds for one call: the median of a few milliseconds of them."""
        self.prepare(op, names, typing, case)
        times: list[float] = []
        end = time.perf_counter() + _SAMPLE_SECONDS
        while not times or (time.perf_counter() < end and len(times) < _MOST_REPEATS):
            times.append(self._calls[names].time(self._inputs[0]))
        return statistics.median(times)

    def refer(
        self, op: str, path: Path, attrs: dict[str, Any], feeds: list[list[Array]]
    ) -> list[list[Array]]:
        """What the op's reference gives for each list of inputs."""
        definition = self._ops[op]
        assert definition.reference
        name = definition.reference.function
        try:
            module = self._module(path)
            if callable(module.get(name)):
                with np.errstate(all="ignore"):
                    return [_outputs(definition, module[name](*each, **attrs)) for each in feeds]
        except (Exception, SystemExit) as error:
            raise BadReference(_raised(op, path, error)) from None
        hint = suggest(name, [key for key, value in module.items() if callable(value)])
        message = f"the reference of {op} is missing: this file has no function '{name}'"
        raise BadReference(Diagnostic(message, Location(str(path)), hint))

    def _call(self, op: str, names: Sequence[str], typing: Typing, case: Case) -> OpCall:
        shaders = [self._registry.shader(name) for name in names]
        shapes = {name: tuple(shape) for name, shape in case.shapes.items()}
        return OpCall(self._device, self._ops[op], shaders, typing, shapes, case.attrs)

    def _upload(self, arrays: Iterable[Array]) -> list[Buffer]:
        return [self._device.array(array).buffer for array in arrays]

    def _module(self, path: Path) -> dict[str, Any]:
        if path not in self._modules:
            sys.dont_write_bytecode = True  # not among the user's sources
            sys.path.insert(0, str(path.parent))
            self._modules[path] = runpy.run_path(str(path), run_name=path.stem)
        return self._modules[path]


def _outputs(op: Op, result: Any) -> list[Array]:
    names = [tensor.name for tensor in op.outputs]
    if isinstance(result, dict):
        result = tuple(result.get(name) for name in names)
    several = isinstance(result, tuple) or (isinstance(result, list) and len(names) > 1)
    arrays = [np.asarray(each) for each in (result if several else [result])]
    # An object might not survive pickling, and any that is no number is wrong alike.
    return [np.array(None) if array.dtype.hasobject else array for array in arrays]


def _raised(op: str, path: Path, error: BaseException) -> Diagnostic:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines.append(error.lineno)
    message = f"the reference of {op} raised {type(error).__name__}: {error}"
    return Diagnostic(message, Location(str(path), (lines[-1] or 0) if lines else 0))
