"""Where the tensors of an op's call lie: in the caller's arrays if they can, else in copies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shadergen.diagnostics import DeviceError
from shadergen.model.dtypes import DTYPES
from shadergen.ops.definition import Op, Tensor
from shadergen.ops.texels import FORMATS, IMAGES, formats_for
from shadergen.registry.interface import Binding
from shadergen.runtime.arrays import DeviceArray
from shadergen.runtime.device import Device
from shadergen.runtime.images import Image, check_extent
from shadergen.runtime.work import Copy, Span, Work, Zero, overlap

Resource = Span | Image


class TensorSlot(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    size: int  # in bytes
    format: str  # empty unless it is an image
    is_stored: bool  # an image that a shader binds as a storage image


class Placement(NamedTuple):
    resources: list[Resource]  # what the shaders get, for each tensor
    outputs: list[Resource]  # what the caller gets
    before: list[Work]  # copies that precede the steps
    zeros: list[Work]
    after: list[Work]


class Tensors:
    """Those of an op go by number: inputs, outputs, and then temporaries."""

    def __init__(
        self,
        device: Device,
        op: Op,
        typing: Mapping[str, str],
        shapes: Mapping[str, tuple[int, ...]],
        uses: Sequence[tuple[Binding, Tensor]],
    ) -> None:
        """`uses` are those of all steps, in order."""
        self._device, self._backend, self._name = device, device.backend, op.name
        self.inputs = range(len(op.inputs))
        self.outputs = range(len(op.inputs), len(op.inputs) + len(op.outputs))
        self.updated = [[t.name for t in op.inputs].index(name) for name in op.updates]
        bindings = [[binding for binding, user in uses if user == tensor] for tensor in op.tensors]
        self.slots = [
            self._slot(tensor, typing, shapes[tensor.name], own)
            for tensor, own in zip(op.tensors, bindings, strict=True)
        ]
        # A shader that can read its result may add to it, as a histogram does.
        made = range(len(op.inputs), len(op.tensors))
        self.zeroed = [at for at in made if bindings[at] and bindings[at][0].access != "write"]
        # One that can write to an input gets a copy, unless the op says that it updates it.
        written = [at for at in self.inputs if any(b.access != "read" for b in bindings[at])]
        self.protected = [at for at in written if at not in self.updated]

    def _slot(
        self, tensor: Tensor, typing: Mapping[str, str], shape: tuple[int, ...], uses: list[Binding]
    ) -> TensorSlot:
        dtype, label = DTYPES[tensor.dtype_in(typing)], f"{self._name}: {tensor.name}"
        size, format = math.prod(shape) * dtype.bits // 8, ""
        self._device.check_size(size, label)
        if images := [binding for binding in uses if binding.type in IMAGES]:
            fitting = set.intersection(*(set(formats_for(binding, dtype)) for binding in images))
            by_channels = {FORMATS[name].channels: name for name in fitting}
            ranks = {int(binding.dim[0]) + 1 for binding in images}
            if ranks != {len(shape)} or shape[-1] not in by_channels:
                sides = "height, width" if images[0].dim == "2D" else "depth, height, width"
                channels = " or ".join(map(str, sorted(by_channels))) or "channels"
                raise ValueError(
                    f"{label} has the shape {shape}, but its image needs ({sides}, {channels})"
                )
            check_extent(self._device, shape)
            format = by_channels[shape[-1]]
        stored = any(binding.type == "storage_image" for binding in uses)
        return TensorSlot(tensor.name, shape, np.dtype(dtype.numpy), size, format, stored)

    def new(self, at: int, before: list[Work]) -> Resource:
        slot = self.slots[at]
        if not slot.format:
            return self._backend.buffer(slot.size, before)
        image = Image(self._device, slot.shape, slot.format, slot.dtype)
        if slot.is_stored and not image.storable:
            problem = f"{self._device.name} has no storage images of {slot.format}"
            raise DeviceError(f"{self._name}: {slot.name}: {problem}")
        return image

    def wrap(self, at: int, resource: Resource) -> DeviceArray | Image:
        if isinstance(resource, Image):
            return resource
        return DeviceArray(self._device, resource, self.slots[at].shape, self.slots[at].dtype)

    def copy(self, at: int, source: Resource, target: Resource, works: list[Work]) -> None:
        size = self.slots[at].size
        spans = [each for each in (source, target) if isinstance(each, Span)]
        if len(spans) == 1 and spans[0].offset % 16:  # an image's copy starts at a whole texel
            between = self._backend.buffer(size, works)
            works.append(Copy(source, between, size))
            source = between
        works.append(Copy(source, target, size))

    def place(self, inputs: Sequence[Resource], given: Sequence[Resource] | None) -> Placement:
        """`given` are the caller's outputs, if it has any."""
        placed = Placement([], [], [], [], [])
        resources, outputs, before, zeros, after = placed
        changing = [inputs[at] for at in self.updated]
        for at, own in enumerate(inputs):
            is_updated = at in self.updated
            safe = is_updated or not (changing and any(overlap(own, each) for each in changing))
            if safe and at not in self.protected and self._suits(at, own):
                resources.append(own)
                continue
            resources.append(self.new(at, before))
            self.copy(at, own, resources[at], before)
            if is_updated:
                self.copy(at, resources[at], own, after)
        for at, own in zip(self.outputs, given or (), strict=False):
            outputs.append(own)
            if self._suits(at, own) and not any(overlap(own, each) for each in resources):
                resources.append(own)
            else:
                resources.append(self.new(at, before))
                self.copy(at, resources[at], own, after)
        for at in range(len(resources), len(self.slots)):
            resources.append(self.new(at, before))
        if given is None:
            outputs += resources[self.outputs.start : self.outputs.stop]
        for at in self.zeroed:
            zeros.append(Zero(resources[at]))
        return placed

    def _suits(self, at: int, resource: Resource) -> bool:
        format = self.slots[at].format
        if isinstance(resource, Span):
            return not format and self._backend.can_bind(resource)
        return resource.format == format and (resource.storable or not self.slots[at].is_stored)
