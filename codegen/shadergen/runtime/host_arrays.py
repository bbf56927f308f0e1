"""The NumPy arrays that one dispatch updates in place, some of which may share memory."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from shadergen.runtime.arrays import Array, DeviceArray, raw
from shadergen.runtime.device import Device


class _Update(NamedTuple):
    host: Array
    copy: DeviceArray
    label: str


class WritableArrays:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._updates: dict[Any, _Update] = {}

    def upload(self, host: Array, label: str) -> DeviceArray:
        """Arrays of the same bytes in the same order get one buffer, as a device array would."""
        dense = host.flags.c_contiguous and host.dtype.isnative
        layout = host.nbytes if dense else (host.shape, host.strides, host.dtype)
        key = (host.ctypes.data, layout)
        if key not in self._updates:
            self._updates[key] = _Update(host, self._device.array(host), label)
        return self._updates[key].copy

    def write_back(self) -> None:
        updates = list(self._updates.values())
        pairs = itertools.combinations(updates, 2)
        if any(np.may_share_memory(a.host, b.host) for a, b in pairs):
            _merge(updates)
        else:
            for update in updates:
                update.host[...] = update.copy.numpy()


def _merge(updates: list[_Update]) -> None:
    """Store only what the shader changed, so that no view's old values undo another's results."""
    originals = [update.host.copy() for update in updates]
    results = [update.copy.numpy().astype(update.host.dtype, copy=False) for update in updates]
    changes = list(map(_differences, originals, results))
    for update, result, changed in zip(updates, results, changes, strict=True):
        np.copyto(update.host, result, where=changed)
    overwritten = [
        update.label
        for update, result, changed in zip(updates, results, changes, strict=True)
        if (changed & _differences(update.host, result)).any()
    ]
    if overwritten:
        for update, original in zip(updates, originals, strict=True):
            update.host[...] = original
        problem = "it overlaps another array, and the shader gave one element two values"
        raise ValueError(f"{overwritten[0]}: {problem}")


def _differences(a: Array, b: Array) -> Array:
    """By their bytes, because 0.0 equals -0.0 and a NaN equals nothing."""
    unequal = (raw(a) != raw(b)).reshape(*a.shape, a.itemsize)
    return np.asarray(unequal.any(axis=-1))
