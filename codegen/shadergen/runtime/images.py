"""2D and 3D images, and samplers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shadergen.diagnostics import DeviceError
from shadergen.ops.texels import FORMATS
from shadergen.runtime.arrays import Array, DeviceArray, OnDevice, assign
from shadergen.runtime.work import Copy, Work

if TYPE_CHECKING:
    from shadergen.runtime.device import Device

FILTERS = ("nearest", "linear")
ADDRESS_MODES = ("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border")


class Sampler(NamedTuple):
    """How a shader samples an image. The border is transparent black."""

    filter: str = "nearest"
    address: str = "clamp_to_edge"


def check_sampler(sampler: Sampler) -> Sampler:
    for value, known in zip(sampler, (FILTERS, ADDRESS_MODES), strict=True):
        if value not in known:
            raise ValueError(f"a sampler knows {', '.join(known)}, not {value!r}")
    return sampler


def format_of(texels: Array, wanted: str | None) -> str:
    if texels.ndim not in (3, 4) or texels.shape[-1] not in (1, 2, 4) or not texels.size:
        shape = "([depth,] height, width, channels), not empty, with 1, 2 or 4 channels"
        raise ValueError(f"an image has the shape {shape}; got {texels.shape}")
    held = (texels.dtype.name, texels.shape[-1])
    fitting = [name for name, each in FORMATS.items() if (each.dtype, each.channels) == held]
    if not fitting or wanted not in (None, *fitting):
        choices = " or ".join(fitting) or "no image format"
        raise TypeError(
            f"{held[1]} channels of {held[0]} fit {choices}, not {wanted or 'an image'}"
        )
    return wanted or fitting[0]


def check_extent(device: Device, shape: tuple[int, ...]) -> None:
    dim = f"{len(shape) - 1}D"
    if max(shape) > (most := getattr(device.limits, f"maxImageDimension{dim}")):
        raise DeviceError(f"{device.name} allows {dim} images of {most:,} texels a side")


class Image(OnDevice):
    """Made by `device.image()` and by ops. Its shape is ([depth,] height, width, channels)."""

    def __init__(
        self, device: Device, shape: tuple[int, ...], format: str, dtype: Any = None
    ) -> None:
        """With any content. Vulkan has no empty image, so one texel stands in."""
        check_extent(device, shape)
        self.device, self.shape, self.format = device, shape, format
        self.dtype = np.dtype(dtype or FORMATS[format].dtype)
        self.dim, self.scalar = f"{len(shape) - 1}D", FORMATS[format].scalar
        self.storage = device.backend.image([size or 1 for size in shape[-2::-1]], format)
        self.storable, self.filterable = self.storage.storable, self.storage.filterable

    def __setitem__(self, rows: Any, values: Any) -> None:
        if rows not in (..., slice(None)):
            raise TypeError("an image is filled as a whole: write `image[:] = values`")
        assign(self, self, values)

    def numpy(self) -> Array:
        """A copy on the host."""
        device = self.device
        with device.lock:
            device.check_open()
            works: list[Work] = []
            target = device.backend.buffer(self.nbytes, works)
            device.backend.run([*works, Copy(self, target, self.nbytes)], "a copy")
            return DeviceArray(device, target, self.shape, self.dtype).numpy()

    def __repr__(self) -> str:
        return f"<Image {self.format}{list(self.shape)} on {self.device.name}>"
