"""An image's texels, and their conversion to and from what a shader sees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shadergen.simulator import types
from shadergen.simulator.memory import ByteMemory
from shadergen.simulator.types import Array, DType, ValueType


class Texture(NamedTuple):
    memory: ByteMemory
    extent: tuple[int, ...]  # width, height and perhaps depth
    dtype: DType
    channels: int
    normalized: bool

    @property
    def texel(self) -> ValueType:
        return _TEXELS[self.dtype.itemsize, self.channels]

    def locate(self, coordinates: Array) -> tuple[Array, Array]:
        """The offset of each texel, and whether it lies in the image. Outside, the offset is 0."""
        sides = np.c_[list(self.extent)]
        inside = ((coordinates >= 0) & (coordinates < sides)).all(axis=0, keepdims=True)
        strides = np.cumprod([self.texel.size, *self.extent[:-1]])[:, None]
        return (coordinates * strides).sum(axis=0, keepdims=True) * inside, inside

    def decode(self, bits: Array, result: ValueType) -> Array:
        values = bits.view(self.dtype)
        if self.normalized:
            values = np.maximum(values / np.float32(np.iinfo(self.dtype).max), -1)
        absent = np.array([[0], [0], [0], [1]], result.dtype)[self.channels :]
        return types.stack([values.astype(result.dtype), absent])[: result.count]

    def encode(self, values: Array) -> Array:
        values = values[: self.channels]
        if self.normalized:
            least = -1 if self.dtype.kind == "i" else 0
            values = np.rint(np.clip(np.nan_to_num(values), least, 1) * np.iinfo(self.dtype).max)
        return types.unsigned(values.astype(self.dtype))


_TEXELS = {
    (width, channels): types.sequence("Vector", types.whole(8 * width), channels)
    for width in (1, 2, 4)
    for channels in (1, 2, 4)
}
