"""Work becomes Vulkan's commands."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from shadergen.runtime.images import Image, Sampler
from shadergen.runtime.vulkan import api, chunks
from shadergen.runtime.vulkan.api import NULL, Handle, vk
from shadergen.runtime.vulkan.commands import barrier
from shadergen.runtime.vulkan.images import LAYOUT, create_sampler
from shadergen.runtime.vulkan.pipelines import Pipelines
from shadergen.runtime.vulkan.programs import COMPUTE, Descriptors, Program
from shadergen.runtime.work import Copy, Dispatch, Launch, Span, Work, barriers

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
# Gives the descriptors for a program's first, second, ... dispatch in a submission.
DescriptorSource = Callable[[Program, int], Descriptors]


class Encoder:
    def __init__(
        self, device: Handle, pipelines: Pipelines, most_groups: Sequence[int], cleanup: ExitStack
    ) -> None:
        self._device, self._pipelines, self._cleanup = device, pipelines, cleanup
        self.most_groups = most_groups
        self._samplers: dict[tuple[Sampler, bool], Handle] = {}

    def pipelines_for(self, launch: Launch) -> tuple[Program, list[tuple[Handle, Sequence[int]]]]:
        """Each with its workgroups. A grid that is too large for the device takes several."""
        code, _, groups = launch
        if code.compiled is None:
            code.compiled = [self._pipelines.program(code.shader, code.bindings), None]
        (program, pipeline), most = code.compiled, self.most_groups
        if not all(groups):
            return program, []
        if groups[0] <= most[0] and groups[1] <= most[1] and groups[2] <= most[2]:
            if pipeline is None:
                pipeline = self._pipelines.get(program, code.values, code.local_size)
                code.compiled[1] = pipeline
            return program, [(pipeline, groups)]
        parts: list[tuple[Handle, Sequence[int]]] = []
        for chunk in chunks.split(program.patched, groups, code.local_size, most):
            offsets = {key: struct.pack("<I", value) for key, value in chunk.offsets.items()}
            values = {**code.values, **offsets}
            parts.append(
                (self._pipelines.get(program, values, code.local_size, True), chunk.groups)
            )
        return program, parts

    def encode(
        self,
        to: Handle,
        works: Sequence[Work],
        descriptors: DescriptorSource = Program.descriptors,
        after_dispatch: Callable[[], None] | None = None,
    ) -> None:
        uses: dict[Program, int] = {}
        for work, waits in zip(works, barriers(works), strict=True):
            if waits:
                barrier(to)
            if isinstance(work, Dispatch):
                program, parts = self.pipelines_for(work.launch)
                uses[program] = uses.get(program, -1) + 1
                self._bind(to, work, program, descriptors(program, uses[program]))
                for pipeline, groups in parts:
                    vk.vkCmdBindPipeline(to, _BIND_POINT, pipeline)
                    vk.vkCmdDispatch(to, *groups)
                if after_dispatch:
                    after_dispatch()
            elif isinstance(work, Copy):
                _copy(to, *work)
            elif isinstance(target := work.target, Span):
                vk.vkCmdFillBuffer(to, target.storage.handle, target.offset, target.size, 0)
            else:
                target.storage.clear(to)

    def _bind(self, to: Handle, work: Dispatch, program: Program, sets: Descriptors) -> None:
        for place, items in work.resources.items():
            for info, item in zip(sets.infos[place], items, strict=True):
                if type(item) is Span:
                    info.buffer, info.offset, info.range = (
                        item.storage.handle,
                        item.offset,
                        item.size,
                    )
                else:
                    self._describe(info, item)
        if sets.count:
            sets.update()
            vk.vkCmdBindDescriptorSets(
                to, _BIND_POINT, program.layout, 0, sets.count, sets.sets, 0, NULL
            )
        if push := work.launch.push:
            vk.vkCmdPushConstants(to, program.layout, COMPUTE, 0, len(push), push)

    def _describe(self, info: Any, item: Any) -> None:
        image, sampler = item if type(item) is tuple else (item, item)
        if isinstance(image, Image):
            info.imageView, info.imageLayout = image.storage.view, LAYOUT
        if isinstance(sampler, Sampler):
            key = sampler, isinstance(image, Image) and image.scalar != "float"
            if key not in self._samplers:
                self._samplers[key] = create_sampler(self._device, *key, self._cleanup)
            info.sampler = self._samplers[key]


def _copy(to: Handle, source: Span | Image, target: Span | Image, size: int) -> None:
    if not size:
        return
    of, into = source.storage, target.storage
    if isinstance(source, Span) and isinstance(target, Span):
        region = api.new("BufferCopy", srcOffset=source.offset, dstOffset=target.offset, size=size)
        vk.vkCmdCopyBuffer(to, of.handle, into.handle, 1, region)
    elif isinstance(source, Span):
        vk.vkCmdCopyBufferToImage(to, of.handle, into.handle, LAYOUT, 1, into.region(source.offset))
    elif isinstance(target, Span):
        vk.vkCmdCopyImageToBuffer(to, of.handle, LAYOUT, into.handle, 1, of.region(target.offset))
    else:
        vk.vkCmdCopyImage(to, of.handle, LAYOUT, into.handle, LAYOUT, 1, of.whole())
