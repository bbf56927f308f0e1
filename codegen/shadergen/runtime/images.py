"""2D and 3D images, and samplers, for the low-level call."""

from __future__ import annotations

import weakref
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shadergen.diagnostics import DeviceError
from shadergen.runtime import api
from shadergen.runtime.api import NULL, Handle, vk
from shadergen.runtime.arrays import Array, raw

if TYPE_CHECKING:
    from shadergen.runtime.device import Device

LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # it suits every use, so an image never changes layout again
_COLOR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_WHOLE = {"aspectMask": _COLOR, "levelCount": 1, "layerCount": 1}
_FILTERS = ("nearest", "linear")
_ADDRESS_MODES = ("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border")
# The end of a GLSL format's name → the dtype, the end of Vulkan's name, what a shader reads.
_ENCODINGS = {
    "f": ("float", "SFLOAT", "float"),
    "i": ("int", "SINT", "int"),
    "ui": ("uint", "UINT", "uint"),
    "": ("uint", "UNORM", "float"),
    "_snorm": ("int", "SNORM", "float"),
}


class TexelFormat(NamedTuple):
    code: int
    dtype: str
    channels: int
    scalar: str


def _formats() -> dict[str, TexelFormat]:
    formats = {}
    for channels in ("r", "rg", "rgba"):
        for bits in (8, 16, 32):
            layout = "".join(f"{channel.upper()}{bits}" for channel in channels)
            for ending, (kind, encoding, scalar) in _ENCODINGS.items():
                if code := getattr(vk, f"VK_FORMAT_{layout}_{encoding}", None):
                    name = f"{channels}{bits}{ending}"
                    formats[name] = TexelFormat(code, f"{kind}{bits}", len(channels), scalar)
    return formats


_FORMATS = _formats()


class Sampler(NamedTuple):
    """How a shader samples an image. The border is transparent black."""

    filter: str = "nearest"
    address: str = "clamp_to_edge"


def create_sampler(device: Handle, sampler: Sampler, integers: bool, cleanup: ExitStack) -> Handle:
    for value, known in zip(sampler, (_FILTERS, _ADDRESS_MODES), strict=True):
        if value not in known:
            raise ValueError(f"a sampler knows {', '.join(known)}, not {value!r}")
    mode, filtering = _ADDRESS_MODES.index(sampler.address), _FILTERS.index(sampler.filter)
    return api.own(
        cleanup,
        "Sampler",
        device,
        magFilter=filtering,
        minFilter=filtering,
        addressModeU=mode,
        addressModeV=mode,
        addressModeW=mode,
        borderColor=getattr(
            vk, f"VK_BORDER_COLOR_{'INT' if integers else 'FLOAT'}_TRANSPARENT_BLACK"
        ),
    )


def _format_of(texels: Array, wanted: str | None) -> str:
    if texels.ndim not in (3, 4) or texels.shape[-1] not in (1, 2, 4) or not texels.size:
        shape = "([depth,] height, width, channels), not empty, with 1, 2 or 4 channels"
        raise ValueError(f"an image has the shape {shape}; got {texels.shape}")
    held = (texels.dtype.name, texels.shape[-1])
    fitting = [name for name, each in _FORMATS.items() if (each.dtype, each.channels) == held]
    if not fitting or wanted not in (None, *fitting):
        choices = " or ".join(fitting) or "no image format"
        raise TypeError(
            f"{held[1]} channels of {held[0]} fit {choices}, not {wanted or 'an image'}"
        )
    return wanted or fitting[0]


class Image:
    """Made by `device.image()`. Its shape is ([depth,] height, width, channels)."""

    def __init__(self, device: Device, texels: Array, format: str | None) -> None:
        self.device, self.shape, self.dtype = device, texels.shape, texels.dtype
        self.format = _format_of(texels, format)
        self.dim = f"{texels.ndim - 1}D"
        code, _, _, self.scalar = _FORMATS[self.format]
        ask = vk.vkGetPhysicalDeviceFormatProperties
        offered = api.fetch("VkFormatProperties", ask, device.physical.handle, code)
        features = offered.optimalTilingFeatures
        self.storable = bool(features & vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT)
        self.filterable = bool(features & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT)
        if not features & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT:
            raise DeviceError(f"{device.name} has no images of the format {self.format}")
        depth = self.shape[0] if self.dim == "3D" else 1
        height, width, _ = self.shape[-3:]
        self._extent = [width, height, depth]
        if max(self._extent) > (most := getattr(device.limits, f"maxImageDimension{self.dim}")):
            raise DeviceError(f"{device.name} allows {self.dim} images of {most:,} texels a side")

        device.memory.collect()
        with ExitStack() as cleanup:
            self._create(code, cleanup)
            self._fill(texels)
            weakref.finalize(self, device.memory.adopt(cleanup.pop_all().close))

    def _create(self, code: int, cleanup: ExitStack) -> None:
        device = self.device.handle
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT
        if self.storable:
            usage |= vk.VK_IMAGE_USAGE_STORAGE_BIT
        self._handle = api.own(
            cleanup,
            "Image",
            device,
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{self.dim}"),
            format=code,
            extent=self._extent,
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=usage,
        )
        ask = vk.vkGetImageMemoryRequirements
        needs = api.fetch("VkMemoryRequirements", ask, device, self._handle)
        memory, _ = self.device.memory.allocate(needs, "device")
        cleanup.callback(vk.vkFreeMemory, device, memory, NULL)
        api.check(vk.vkBindImageMemory(device, self._handle, memory, 0), "vkBindImageMemory")
        self.view = api.own(
            cleanup,
            "ImageView",
            device,
            image=self._handle,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{self.dim}"),
            format=code,
            subresourceRange=_WHOLE,
        )

    def _region(self) -> Any:
        layers = {"aspectMask": _COLOR, "layerCount": 1}
        return api.new("BufferImageCopy", imageSubresource=layers, imageExtent=self._extent)

    def _fill(self, texels: Array) -> None:
        source = self.device.memory.upload(raw(texels), host=True)
        transition = api.new(
            "ImageMemoryBarrier",
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            newLayout=LAYOUT,
            srcQueueFamilyIndex=0xFFFFFFFF,  # VK_QUEUE_FAMILY_IGNORED
            dstQueueFamilyIndex=0xFFFFFFFF,
            image=self._handle,
            subresourceRange=_WHOLE,
        )
        stages = (vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
        recording = self.device.commands.begin()
        vk.vkCmdPipelineBarrier(recording, *stages, 0, 0, NULL, 0, NULL, 1, transition)
        vk.vkCmdCopyBufferToImage(recording, source.handle, self._handle, LAYOUT, 1, self._region())
        self.device.commands.finish()

    def numpy(self) -> Array:
        """A copy on the host."""
        device, result = self.device, np.empty(self.shape, self.dtype)
        with device.lock:
            device.check_open()
            target, region = device.memory.readback(result.nbytes), self._region()
            recording = device.commands.begin()
            vk.vkCmdCopyImageToBuffer(recording, self._handle, LAYOUT, target.handle, 1, region)
            device.commands.finish()
            device.memory.download(target, raw(result))
        return result

    def __repr__(self) -> str:
        return f"<Image {self.format}{list(self.shape)} on {self.device.name}>"
