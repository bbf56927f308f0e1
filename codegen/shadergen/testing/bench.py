"""What runs in the worker process: the shaders, and the user's references."""

from __future__ import annotations

import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shadergen.diagnostics import DeviceError, Diagnostic, Location, suggest
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import op_definitions
from shadergen.registry.registry import Registry
from shadergen.runtime.arrays import Array
from shadergen.runtime.calls import Call
from shadergen.runtime.device import Device
from shadergen.runtime.selection import Case, Typing


class CannotRun(Exception):
    """The call was refused before any shader ran."""


class BadReference(Exception):
    """Its argument is a Diagnostic."""


class Bench:
    def __init__(self, registry_file: Path, device: str | None, cache_dir: Path) -> None:
        self._registry = Registry(registry_file.read_bytes())
        self._ops = {n: Op.from_json(data) for n, data in op_definitions(self._registry).items()}
        self._device = Device(device, check=True, cache_dir=cache_dir)
        self._modules: dict[Path, dict[str, Any]] = {}

    def profile(self) -> DeviceProfile:
        return self._device.profile

    def call(
        self, op: str, names: Sequence[str], typing: Typing, case: Case, feeds: list[list[Array]]
    ) -> list[list[Array]]:
        """The outputs for each list of inputs."""
        device, shaders = self._device, [self._registry.shader(name) for name in names]
        shapes = {name: tuple(shape) for name, shape in case.shapes.items()}
        with device.lock:
            try:
                call = Call(device, self._ops[op], shaders, typing, shapes, case.attrs)
            except (DeviceError, ValueError, TypeError) as error:
                raise CannotRun(str(error)) from None
            buffers = [[device.array(array).buffer for array in inputs] for inputs in feeds]
            return [[output.numpy() for output in call.run(each)] for each in buffers]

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
