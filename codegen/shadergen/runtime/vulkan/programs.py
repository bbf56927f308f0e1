"""What Vulkan needs of one shader besides its pipelines: layouts, and descriptor sets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from shadergen.registry.interface import Binding
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.vulkan import api, chunks
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.loop_guard import LoopGuard

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT


def _descriptor_type(binding: Binding) -> int:
    suffix = "_KHR" * (binding.type == "acceleration_structure")
    return int(getattr(vk, f"VK_DESCRIPTOR_TYPE_{binding.type.upper()}{suffix}"))


class Program:
    def __init__(
        self,
        device: Handle,
        shader: ShaderInfo,
        bindings: Mapping[BindingPoint, Binding],
        cleanup: ExitStack,
        guard: LoopGuard,
    ) -> None:
        self.device, self.shader, self._cleanup = device, shader, cleanup
        self.bindings = dict(bindings)  # and the probe's
        self.guard, self.probe = guard, guard.binding(shader, bindings.values())
        if self.probe:
            self.bindings[self.probe.set, self.probe.binding] = self.probe
        self.set_layouts = []
        for number in range(max((place[0] + 1 for place in self.bindings), default=0)):
            entries = [
                {
                    "binding": binding.binding,
                    "descriptorType": _descriptor_type(binding),
                    "descriptorCount": binding.count or 1,
                    "stageFlags": COMPUTE,
                }
                for binding in self.bindings.values()
                if binding.set == number
            ]
            layout = self.own("DescriptorSetLayout", bindingCount=len(entries), pBindings=entries)
            self.set_layouts.append(layout)
        size = shader.push_constant_size
        ranges = [{"stageFlags": COMPUTE, "size": size}] if size else []
        self.layout = self.own(
            "PipelineLayout",
            setLayoutCount=len(self.set_layouts),
            pSetLayouts=self.set_layouts,
            pushConstantRangeCount=len(ranges),
            pPushConstantRanges=ranges,
        )
        self._descriptors: dict[int, Descriptors] = {}

    def own(self, kind: str, **fields: Any) -> Handle:
        return api.own(self._cleanup, kind, self.device, **fields)

    @cached_property
    def patched(self) -> chunks.PatchedShader:
        taken = max((constant.id for constant in self.shader.spec_constants), default=-1)
        return chunks.patch(self.shader.spirv, taken + 1)

    def descriptors(self, slot: int) -> Descriptors:
        """Calls share these, as each waits for its work. A submission needs a slot for each use."""
        if slot not in self._descriptors:
            self._descriptors[slot] = Descriptors(self, self._cleanup)
        return self._descriptors[slot]


class Descriptors:
    """Descriptor sets with their writes made ahead: fill in `infos`, then call `update`."""

    def __init__(self, program: Program, cleanup: ExitStack) -> None:
        self._device = program.device
        self.count = len(program.set_layouts)
        self.sets = ffi.new("VkDescriptorSet[]", self.count)
        if self.count:
            self._allocate(program, cleanup)
        self.infos: dict[BindingPoint, Any] = {}
        self._arrays: list[Any] = []
        self._write_count = len(program.bindings)
        self._writes = ffi.new("VkWriteDescriptorSet[]", self._write_count)
        for write, (place, binding) in zip(self._writes, program.bindings.items(), strict=True):
            kind = "Buffer" if binding.type.endswith("buffer") else "Image"
            self._arrays.append(ffi.new(f"VkDescriptor{kind}Info[]", binding.count))
            self.infos[place] = list(self._arrays[-1])
            write.sType = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET
            write.dstSet, write.dstBinding = self.sets[binding.set], binding.binding
            write.descriptorCount, write.descriptorType = binding.count, _descriptor_type(binding)
            setattr(write, f"p{kind}Info", self._arrays[-1])
        if probe := program.probe:
            # Its buffer never changes, and its write is the last: make it now, and never again.
            info, buffer = self.infos.pop((probe.set, probe.binding)), program.guard.buffer
            info[0].buffer, info[0].range = buffer.storage.handle, buffer.size
            self._write_count -= 1
            vk.vkUpdateDescriptorSets(self._device, 1, self._writes + self._write_count, 0, NULL)

    def _allocate(self, program: Program, cleanup: ExitStack) -> None:
        needed: Counter[int] = Counter()
        for binding in program.bindings.values():
            needed[_descriptor_type(binding)] += binding.count
        sizes = [{"type": kind, "descriptorCount": count} for kind, count in needed.items()]
        pool = api.own(
            cleanup,
            "DescriptorPool",
            self._device,
            maxSets=self.count,
            poolSizeCount=len(sizes),
            pPoolSizes=sizes,
        )
        info = api.new(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=self.count,
            pSetLayouts=program.set_layouts,
        )
        api.check(vk.vkAllocateDescriptorSets(self._device, info, self.sets), "making descriptors")

    def update(self) -> None:
        vk.vkUpdateDescriptorSets(self._device, self._write_count, self._writes, 0, NULL)
