"""Vulkan's images and samplers."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.ops.texels import FORMATS
from shadergen.runtime.images import ADDRESS_MODES, FILTERS, Sampler
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.commands import CommandBuffer
from shadergen.runtime.vulkan.instance import PhysicalDevice
from shadergen.runtime.vulkan.memory import Memory

LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # it suits every use, so an image never changes layout again
_LAYERS = {"aspectMask": vk.VK_IMAGE_ASPECT_COLOR_BIT, "layerCount": 1}
_WHOLE = {**_LAYERS, "levelCount": 1}


def create_sampler(device: Handle, sampler: Sampler, integers: bool, cleanup: ExitStack) -> Handle:
    mode, filtering = ADDRESS_MODES.index(sampler.address), FILTERS.index(sampler.filter)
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


class VulkanImage:
    def __init__(
        self,
        physical: PhysicalDevice,
        memory: Memory,
        commands: CommandBuffer,
        extent: Sequence[int],
        format: str,
    ) -> None:
        code = getattr(vk, FORMATS[format].vulkan)
        ask = vk.vkGetPhysicalDeviceFormatProperties
        features = api.fetch("VkFormatProperties", ask, physical.handle, code).optimalTilingFeatures
        self.storable = bool(features & vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT)
        self.filterable = bool(features & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT)
        if not features & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT:
            raise DeviceError(f"{physical.name} has no images of the format {format}")
        self._extent = [*extent, 1][:3]
        memory.collect()
        with ExitStack() as cleanup:
            self._create(commands.queue.device, memory, code, f"{len(extent)}D", cleanup)
            self._enter_layout(commands)
            weakref.finalize(self, memory.adopt(cleanup.pop_all().close))

    def _create(
        self, device: Handle, memory: Memory, code: int, dim: str, cleanup: ExitStack
    ) -> None:
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT | self.storable * vk.VK_IMAGE_USAGE_STORAGE_BIT
        self.handle = api.own(
            cleanup,
            "Image",
            device,
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{dim}"),
            format=code,
            extent=self._extent,
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=usage,
        )
        needs = api.fetch(
            "VkMemoryRequirements", vk.vkGetImageMemoryRequirements, device, self.handle
        )
        slot = memory.heap.take(needs, "device", for_image=True)
        cleanup.callback(memory.heap.give_back, slot)
        bound = vk.vkBindImageMemory(device, self.handle, slot.slab.memory, slot.offset)
        api.check(bound, "vkBindImageMemory")
        self.view = api.own(
            cleanup,
            "ImageView",
            device,
            image=self.handle,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{dim}"),
            format=code,
            subresourceRange=_WHOLE,
        )

    def _enter_layout(self, commands: CommandBuffer) -> None:
        transition = api.new(
            "ImageMemoryBarrier",
            dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
            newLayout=LAYOUT,
            srcQueueFamilyIndex=0xFFFFFFFF,  # VK_QUEUE_FAMILY_IGNORED
            dstQueueFamilyIndex=0xFFFFFFFF,
            image=self.handle,
            subresourceRange=_WHOLE,
        )
        stages = (vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
        vk.vkCmdPipelineBarrier(commands.begin(), *stages, 0, 0, NULL, 0, NULL, 1, transition)
        commands.finish()

    def region(self, offset: int) -> Any:
        """All of it, for a copy from or to a buffer."""
        fields = {"imageSubresource": _LAYERS, "imageExtent": self._extent}
        return api.new("BufferImageCopy", bufferOffset=offset, **fields)

    def whole(self) -> Any:
        """The same for a copy to an image."""
        fields = {"srcSubresource": _LAYERS, "dstSubresource": _LAYERS}
        return api.new("ImageCopy", extent=self._extent, **fields)

    def clear(self, to: Handle) -> None:
        zeros, whole = ffi.new("VkClearColorValue*"), api.new("ImageSubresourceRange", **_WHOLE)
        vk.vkCmdClearColorImage(to, self.handle, LAYOUT, zeros, 1, whole)
