"""Arrays that stay on the device between calls."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from shadergen.runtime.device import Device
    from shadergen.runtime.memory import Buffer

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
        self, device: Device, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]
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

    def numpy(self) -> Array:
        """A copy on the host."""
        result = np.empty(self.shape, self.dtype)
        with self.device.lock:
            self.device.check_open()
            self.device.memory.download(self.buffer, raw(result))
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on {self.device.name}>"
