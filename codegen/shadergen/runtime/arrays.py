"""Arrays that stay on the device between calls."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from shadergen.runtime.work import Copy, Span

if TYPE_CHECKING:
    from shadergen.runtime.device import Device

Array = np.ndarray[Any, Any]


def raw(array: Array) -> Array:
    """The bytes of an array in C order: a view if it is contiguous, else a copy."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def native(values: Any, dtype: Any = None) -> Array:
    array = np.asarray(values, dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


class DeviceArray:
    """Made by `device.array()` and by ops. Its memory is reused once nothing refers to it."""

    __slots__ = ("buffer", "device", "dtype", "shape")

    def __init__(
        self, device: Device, buffer: Span, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.device, self.buffer, self.shape, self.dtype = device, buffer, shape, dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def address(self) -> int:
        """For a shader's `buffer_reference`. It is valid for as long as the array lives."""
        with self.device.lock:
            self.device.check_open()
            return self.device.backend.address(self.buffer)

    def reshape(self, *shape: Any) -> DeviceArray:
        """A view with another shape, given as to NumPy."""
        new = np.broadcast_to(False, self.shape).reshape(*shape).shape
        return DeviceArray(self.device, self.buffer, new, self.dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a device array without axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, rows: int | slice) -> DeviceArray:
        """A view of one row, or of a run of rows."""
        if not isinstance(rows, slice) and not hasattr(rows, "__index__"):
            raise TypeError(f"a device array takes one index or slice, not {rows!r:.80}")
        chosen = range(len(self))[rows if isinstance(rows, slice) else operator.index(rows)]
        if isinstance(chosen, int):
            return self[chosen : chosen + 1].reshape(self.shape[1:])
        if chosen.step != 1:
            raise ValueError("a slice of a device array cannot have a step")
        row = math.prod(self.shape[1:]) * self.dtype.itemsize
        start, size = chosen.start * row, len(chosen) * row
        if start + size == self.nbytes and not start % 16:  # the padding is its own too
            size = self.buffer.size - start
        shape = (len(chosen), *self.shape[1:])
        return DeviceArray(self.device, self.buffer.part(start, size), shape, self.dtype)

    def __setitem__(self, rows: Any, values: Any) -> None:
        """Copy from the host at once, also while a recording is open."""
        target, device = self if rows is ... else self[rows], self.device
        array = np.empty(target.shape, self.dtype)
        array[...] = values
        with device.lock:
            device.check_open()
            source = device.backend.upload(raw(array), host=True)
            device.backend.run([Copy(source, target.buffer, array.nbytes)], "a copy")

    def numpy(self) -> Array:
        """A copy on the host."""
        result = np.empty(self.shape, self.dtype)
        with self.device.lock:
            self.device.check_open()
            self.device.backend.download(self.buffer, raw(result))
        return result

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on {self.device.name}>"
