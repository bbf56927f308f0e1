"""Checks the arrays that a caller gives an op."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from shadergen.ops.definition import Op
from shadergen.runtime.arrays import DeviceArray, native
from shadergen.runtime.calls import OpCall
from shadergen.runtime.device import Device
from shadergen.runtime.images import Image
from shadergen.runtime.tensors import Resource
from shadergen.runtime.work import overlap


def resource_of(array: DeviceArray | Image) -> Resource:
    return array.buffer if isinstance(array, DeviceArray) else array


def read_inputs(op: Op, device: Device, given: Sequence[Any]) -> tuple[list[Any], bool]:
    """Each as a NumPy array or as it is on the device, and whether any is there."""
    arrays: list[Any] = []
    resident = False
    for array in given:
        if type(array) is not DeviceArray and type(array) is not Image:
            array = native(array)
        elif array.device is device:
            resident = True
        else:
            raise _elsewhere(op, op.inputs[len(arrays)].name)
        arrays.append(array)
    if op.updates:
        _check_updated(op, given)
    return arrays, resident


def _updated(op: Op, given: Sequence[Any]) -> dict[str, Any]:
    return {t.name: each for t, each in zip(op.inputs, given, strict=True) if t.name in op.updates}


def _check_updated(op: Op, given: Sequence[Any]) -> None:
    updated = _updated(op, given)
    for name, each in updated.items():
        if not isinstance(each, (DeviceArray, Image, np.ndarray)):
            raise TypeError(f"{op.name} updates {name}, which a {type(each).__name__} cannot be")
        if isinstance(each, np.ndarray) and not each.flags.writeable:
            raise ValueError(f"{op.name} updates {name}, but the array is read-only")
    if len(updated) > 1:
        _check_apart(op, updated)


def _check_apart(op: Op, arrays: dict[str, Any]) -> None:
    for (one, a), (other, b) in itertools.combinations(arrays.items(), 2):
        on_host = [isinstance(each, np.ndarray) for each in (a, b)]
        if np.shares_memory(a, b) if all(on_host) else not any(on_host) and _overlap(a, b):
            raise ValueError(f"{op.name} writes both {one} and {other}, but they overlap")


def _overlap(a: Any, b: Any) -> bool:
    return bool(a.nbytes and b.nbytes) and overlap(resource_of(a), resource_of(b))


def read_outputs(op: Op, device: Device, out: Any, inputs: Sequence[Any]) -> list[Any]:
    arrays = list(out) if isinstance(out, tuple | list) else [out]
    names = [tensor.name for tensor in op.outputs]
    if len(arrays) != len(names) or not all(isinstance(a, DeviceArray | Image) for a in arrays):
        wanted = f"a device array for each of {', '.join(names)}" if names else "nothing"
        raise TypeError(f"{op.name}: out takes {wanted}")
    for name, array in zip(names, arrays, strict=True):
        if array.device is not device:
            raise _elsewhere(op, name)
    _check_apart(op, {**_updated(op, inputs), **dict(zip(names, arrays, strict=True))})
    return arrays


def require_fit(call: OpCall, outputs: Sequence[DeviceArray | Image]) -> None:
    for at, array in zip(call.tensors.outputs, outputs, strict=True):
        name, shape, dtype = call.tensors.slots[at][:3]
        if (array.shape, array.dtype) != (shape, dtype):
            given = f"{array.dtype}{list(array.shape)}"
            raise ValueError(
                f"{call.op.name}: {name} is {dtype}{list(shape)}, but its array is {given}"
            )


def _elsewhere(op: Op, name: str) -> ValueError:
    hint = "to share one, pass device=lib.device to shadergen.load()"
    return ValueError(f"{op.name}: {name} is on another device; {hint}")
