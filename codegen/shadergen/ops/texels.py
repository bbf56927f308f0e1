"""The formats that a tensor can have as an image, by their names in GLSL."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.model.dtypes import DTYPES, DType
from shadergen.registry.interface import Binding

IMAGES = ("storage_image", "combined_image_sampler", "sampled_image")
# The end of a GLSL format's name → the dtype, the end of Vulkan's name, what a shader reads.
_ENCODINGS = {
    "f": ("float", "SFLOAT", "float", (16, 32)),
    "i": ("int", "SINT", "int", (8, 16, 32)),
    "ui": ("uint", "UINT", "uint", (8, 16, 32)),
    "": ("uint", "UNORM", "float", (8, 16)),
    "_snorm": ("int", "SNORM", "float", (8, 16)),
}


class TexelFormat(NamedTuple):
    vulkan: str
    dtype: str  # as NumPy names it
    channels: int
    scalar: str

    @property
    def stored_as(self) -> str:
        return next(each.scalar for each in DTYPES.values() if each.numpy == self.dtype)


FORMATS = {
    f"{channels}{bits}{ending}": TexelFormat(
        f"VK_FORMAT_{''.join(f'{each.upper()}{bits}' for each in channels)}_{encoding}",
        f"{kind}{bits}",
        len(channels),
        scalar,
    )
    for channels in ("r", "rg", "rgba")
    for ending, (kind, encoding, scalar, widths) in _ENCODINGS.items()
    for bits in widths
}


def formats_for(binding: Binding, dtype: DType) -> list[str]:
    """Those in which a tensor can serve the binding: at most one for each number of channels."""
    return [
        name
        for name, each in FORMATS.items()
        if each.dtype == f"{dtype.kind}{dtype.bits}"
        and each.scalar == binding.scalar
        and binding.format in ("", name)
    ]
