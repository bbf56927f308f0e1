"""Arrays that stay on the device between calls."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from shadergen.runtime.work import Copy, Span, Work

if TYPE_CHECKING:
    from shadergen.runtime.device import Device
    from shadergen.runtime.images import Image

Array = np.ndarray[Any, Any]


def raw(array: Array) -> Array:
    """The bytes of an array in C order: a view if it is contiguous, else a copy."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def native(values: Any, dtype: Any = None) -> Array:
    array = np.asarray(values, dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


class OnDevice:
    """What an array and an image have in common."""

    __slots__ = ()
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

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
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)


class DeviceArray(OnDevice):
    """Made by `device.array()` and by ops. Its memory is reused once nothing refers to it."""

    __slots__ = ("buffer", "device", "dtype", "shape")

    def __init__(
        self, device: Device, buffer: Span, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self.device, self.buffer, self.shape, self.dtype = device, buffer, shape, dtype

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
        if not isinstance(rows, slice) and not -len(self) <= operator.index(rows) < len(self):
            raise IndexError(f"a device array with {len(self)} rows has no row {rows}")
        chosen = range(len(self))[rows]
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
        target = self if rows is ... else self[rows]
        assign(target, target.buffer, values)

    def numpy(self) -> Array:
        """A copy on the host."""
        result = np.empty(self.shape, self.dtype)
        with self.device.lock:
            self.device.check_open()
            self.device.backend.download(self.buffer, raw(result))
        return result

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on {self.device.name}>"


def assign(target: DeviceArray | Image, to: Span | Image, values: Any) -> None:
    """A copy from the host happens at once, and one on the device is recorded like a call."""
    device, size, works = target.device, target.nbytes, list[Work]()
    with device.lock:
        device.check_open()
        is_resident = getattr(values, "device", None) is device
        if is_resident and (values.shape, values.dtype) == (target.shape, target.dtype):
            source = values.buffer if isinstance(values, DeviceArray) else values
            # The two may overlap, and an image's copy needs a buffer that starts at a texel.
            between = device.backend.buffer(size, works)
            works += [Copy(source, between, size), Copy(between, to, size)]
        elif is_resident and device.recording:
            raise TypeError(f"a recording copies only within one shape and dtype, not {values!r}")
        else:
            array = np.empty(target.shape, target.dtype)
            array[...] = values
            works.append(Copy(device.backend.upload(raw(array), host=True), to, size))
        if is_resident and device.recording:
            device.recording.add_fixed("a copy", works)
        else:
            device.backend.run(works, "a copy")
