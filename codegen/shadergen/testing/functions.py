"""The user's Python: references, and the functions of `draw`."""

from __future__ import annotations

import runpy
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from shadergen.diagnostics import Diagnostic, Location, suggest
from shadergen.ops.definition import Op, Reference
from shadergen.runtime.arrays import Array


class BadReference(Exception):
    """Its argument is a Diagnostic."""


class UserFunctions:
    def __init__(self, folders: Mapping[str, Path]) -> None:
        """`folders` has that of each op's file."""
        self._folders = folders
        self._modules: dict[Path, dict[str, Any]] = {}
        self._paths: list[Path] = []  # those that it has put on sys.path
        self._before = set(sys.modules)

    def forget(self) -> None:
        """Their files, and the modules beside them: another op's may have the same names."""
        imported = {name: each for name, each in sys.modules.items() if name not in self._before}
        own = {
            _top(name)
            for name, module in imported.items()
            if (file := getattr(module, "__dict__", {}).get("__file__"))
            and any(str(file).startswith(str(each / _top(name))) for each in self._paths)
        }
        for name in imported:
            if _top(name) in own:
                del sys.modules[name]
        for each in self._paths:
            with suppress(ValueError):  # the user's code has taken it off
                sys.path.remove(str(each))
        self._modules, self._paths = {}, []

    def refer(self, op: Op, inputs: list[Array], attrs: Mapping[str, Any]) -> list[Array]:
        assert op.reference
        copies = [each.copy() for each in inputs]  # it may update them in place
        result = self._call(op, "reference", op.reference, *copies, **attrs)
        names = [tensor.name for tensor in op.results]
        if isinstance(result, dict):
            result = tuple(result.get(name) for name in names)
        several = isinstance(result, tuple) or (isinstance(result, list) and len(names) > 1)
        try:
            arrays = [np.asarray(each) for each in (result if several else [result])]
        except Exception as error:
            raise BadReference(
                _raised(op, "reference", self.path(op, op.reference), error)
            ) from None
        # An object might not survive pickling, and any that is no number is wrong alike.
        return [np.array(None) if array.dtype.hasobject else array for array in arrays]

    def draw(
        self, op: Op, function: Reference, random: Any, shape: tuple[int, ...], dtype: Any
    ) -> Array:
        result = self._call(op, "draw", function, random, shape, dtype)
        is_array = isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biuf"
        if not is_array or result.shape != shape:
            problem = f"{function.function} returned no array of numbers of the shape {shape}"
            where = Location(str(self.path(op, function)))
            raise BadReference(Diagnostic(f"in the draw of {op.name}, {problem}", where))
        return np.asarray(result).astype(dtype)

    def path(self, op: Op, function: Reference) -> Path:
        return self._folders[op.name] / function.file

    def _call(self, op: Op, role: str, function: Reference, /, *given: Any, **named: Any) -> Any:
        path, name = self.path(op, function), function.function
        try:
            module = self._module(path)
            if callable(module.get(name)):
                with np.errstate(all="ignore"):
                    return module[name](*given, **named)
        except (Exception, SystemExit) as error:
            raise BadReference(_raised(op, role, path, error)) from None
        hint = suggest(name, [key for key, value in module.items() if callable(value)])
        message = f"the {role} of {op.name} is missing: this file has no function '{name}'"
        raise BadReference(Diagnostic(message, Location(str(path)), hint))

    def _module(self, path: Path) -> dict[str, Any]:
        if path not in self._modules:
            sys.dont_write_bytecode = True  # not among the user's sources
            sys.path.insert(0, str(path.parent))
            self._paths.append(path.parent)
            self._modules[path] = runpy.run_path(str(path), run_name=path.stem)
        return self._modules[path]


def _top(module: str) -> str:
    return module.partition(".")[0]


def _raised(op: Op, role: str, path: Path, error: BaseException) -> Diagnostic:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines.append(error.lineno)
    message = f"the {role} of {op.name} raised {type(error).__name__}: {error}"
    return Diagnostic(message, Location(str(path), (lines[-1] or 0) if lines else 0))
