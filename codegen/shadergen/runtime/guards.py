"""A tensor's buffer in the checking mode: its elements, its padding, and then a guard zone.

The guard zone lies inside the range that a shader is given, where no bounds check hides a write.
It holds poison: values that no result should depend on.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.arrays import Array, raw
from shadergen.runtime.backend import Backend
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.work import Span, padded
from shadergen.spirv.codes import Decoration
from shadergen.spirv.module import Module, instructions

_LEAST_GUARD_BYTES, _MOST_GUARD_BYTES = 16 << 10, 1 << 20
_ARRAY_LENGTH, _UNTYPED_ARRAY_LENGTH = 68, 4425  # opcodes
POISONS = NAN, HIGH, LOW = range(3)


def poison(dtype: np.dtype[Any], which: int, salt: int) -> Array:
    """One value. Each buffer has a `salt` of its own, so that a copied poison shows as a write.

    A NaN spreads through arithmetic, but min and max ignore it: hence a high and a low value.
    """
    salt %= 64
    if dtype.kind == "f":
        large = 30_000 + 16 * salt  # a half can hold it, and adding 1 changes a float
        return np.array([(math.nan, large, -large)[which]], dtype)
    integer = dtype if dtype.kind in "iu" else np.dtype(np.uint8)
    limits = np.iinfo(integer)
    return np.array([(limits.max // 3 + salt, limits.max - salt, limits.min)[which]], integer)


class GuardedTensor(NamedTuple):
    """Describes a buffer. Its `content` is a host array of all its bytes."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def guard_start(self) -> int:
        return padded(self.size)

    def poisoned(self, which: int, salt: int, most_bytes: int) -> Array:
        """Content that is all poison, but for the zeros of the padding."""
        guard = min(max(self.guard_start, _LEAST_GUARD_BYTES), _MOST_GUARD_BYTES)
        total = min(self.guard_start + guard, most_bytes // 16 * 16)
        value = poison(self.dtype, which, salt)
        content = raw(np.full(total // value.itemsize, value[0]))
        content[self.size : self.guard_start] = 0
        return content

    def element(self, byte: int) -> str:
        """As an index into the shape. Past the end, it is the first axis that overflows."""
        flat = byte // self.dtype.itemsize
        if not self.shape or not all(self.shape[1:]):
            return f"{self.name}[{flat}]" if flat or self.shape else self.name
        index = []
        for length in reversed(self.shape[1:]):
            flat, rest = divmod(flat, length)
            index.append(rest)
        return f"{self.name}{[flat, *reversed(index)]}"

    def past_the_end(self, byte: int) -> str:
        return f"{self.element(byte)}, past the end of its shape {list(self.shape)}"

    def overrun(self, before: Array, after: Array) -> str | None:
        """What a shader did to the guard zone, if anything."""
        start = self.guard_start
        byte = first_difference(before[start:], after[start:])
        return None if byte is None else f"wrote out of bounds: {self.past_the_end(start + byte)}"


def first_difference(a: Array, b: Array) -> int | None:
    unequal = a != b
    return int(unequal.argmax()) if unequal.any() else None


def content_of(backend: Backend, buffer: Span) -> Array:
    content = np.empty(buffer.size, np.uint8)
    backend.download(buffer, content)
    return content


@lru_cache(maxsize=256)
def measured_places(shader: ShaderInfo) -> set[BindingPoint]:
    """The buffers whose `.length()` the shader takes. It must not see their guard zones."""
    module = Module(shader.spirv)
    places = set()
    for op, operands in instructions(module.words, module.code_start):
        if op in (_ARRAY_LENGTH, _UNTYPED_ARRAY_LENGTH):
            marks = module.decorations[operands[2]]
            if Decoration.BINDING not in marks:  # through a pointer, which could be to any
                return {(binding.set, binding.binding) for binding in shader.bindings}
            places.add((marks.get(Decoration.DESCRIPTOR_SET, 0), marks[Decoration.BINDING]))
    return places
