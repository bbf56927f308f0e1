"""What a check remembers of each place in a memory."""

from __future__ import annotations

import numpy as np

from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.types import Array

_MOST_CELLS = 2**23


class Shadow:
    """Layers of numbers. A cell is as large as the smallest access so far."""

    def __init__(self, size: int, layers: int, fill: int = 0) -> None:
        self._size, self.grain = size, 8
        self._check()
        self.layers = np.full((layers, size // 8), fill, np.int64)

    def cells(self, elements: Array, width: int) -> Array:
        """Those of numbers of this width, along a new first axis. It may replace `layers`."""
        if width < self.grain:
            parts, self.grain = self.grain // width, width
            self._check()
            self.layers = self.layers.repeat(parts, axis=1)
        if (parts := width // self.grain) == 1:
            return elements[None]
        return np.asarray(np.add.outer(np.arange(parts), elements * parts))

    def _check(self) -> None:
        if self._size // self.grain > _MOST_CELLS:
            raise NotSimulated(f"writing to a buffer of over {_MOST_CELLS:,} numbers")
