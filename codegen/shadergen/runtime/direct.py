"""The low-level call: any compute shader, with its descriptors and constants given by hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.diagnostics import DeviceError, suggest
from shadergen.ops.fit import constant_names
from shadergen.registry.interface import Binding
from shadergen.registry.internals import interface_of
from shadergen.registry.pack import pack
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.arguments import read_shape
from shadergen.runtime.arrays import DeviceArray
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.device import Device
from shadergen.runtime.guarded_copies import GuardedCopies
from shadergen.runtime.guards import GuardedTensor
from shadergen.runtime.host_arrays import WritableArrays
from shadergen.runtime.images import Image, Sampler, check_sampler
from shadergen.runtime.launch import block_sizes, make_launch, specialize
from shadergen.runtime.verifying import require_sound
from shadergen.runtime.work import Copy, Dispatch, Span, Work

Resources = Mapping[Any, Any] | Sequence[Any]
_BUFFERS = ("storage_buffer", "uniform_buffer")
_IMAGES = ("storage_image", "combined_image_sampler", "sampled_image", "sampler")


def run(
    device: Device,
    shader: ShaderInfo,
    resources: Resources,
    global_size: int | Sequence[int],
    local_size: int | Sequence[int],
    constants: Mapping[str, Any],
) -> None:
    _check_shader(device, shader)
    known = constant_names(interface_of(shader))
    for name in constants:
        if name not in known:
            raise TypeError(f"{shader.name} has no constant '{name}'; {suggest(name, known)}")
    work, group = _sizes(global_size, "global_size", 1), _sizes(local_size, "local_size", 0)
    for size, number, fixed in zip(group, shader.local_size_ids, shader.local_size, strict=False):
        if number is None and size != fixed:
            raise ValueError(f"{shader.name} fixes its workgroup size at {shader.local_size}")

    placed = _place(shader, resources)
    with device.lock:
        device.check_open()
        checks = device.check and not device.simulates and not device.recording
        guarded = GuardedCopies(device, shader) if checks else None
        filler = _DescriptorFiller(
            device, constants, block_sizes(device, shader, constants, group), guarded
        )
        written = {(b.set, b.binding) for b in shader.bindings if b.access != "read"}
        bound = {}
        for place, binding in specialize(device, shader, constants, group).bindings.items():
            label = f"{shader.name}: {binding.names[-1] if binding.names else place}"
            bound[place] = filler.describe(binding, placed.get(place), place in written, label)
        dispatch = Dispatch(make_launch(device, shader, constants, work, group), bound, written)
        works = [*filler.before, dispatch, *filler.after]
        if device.recording:
            device.recording.add_fixed(shader.name, works)
            return
        device.backend.run(works, shader.name)
        for tensor, resource in filler.results if device.simulates else ():
            require_sound(device, tensor, resource)
        if guarded:
            guarded.write_back()
        filler.writable.write_back()


def _check_shader(device: Device, shader: ShaderInfo) -> None:
    if shader.stage != "compute":
        raise ValueError(f"{shader.name} is a {shader.stage} shader; only compute shaders run")
    if missing := device.profile.lacks(interface_of(shader)):
        raise DeviceError(f"{shader.name} cannot run: {device.name} lacks {', '.join(missing)}")
    for binding in shader.bindings:
        if binding.type not in (*_BUFFERS, *_IMAGES) or not binding.count:
            what = binding.type if binding.count else "descriptor array without a length"
            raise ValueError(f"{shader.name}: '{binding.name}' is a {what}, which cannot be bound")


def _sizes(given: Any, label: str, least: int) -> tuple[int, ...]:
    sizes = read_shape([given] if np.ndim(given) == 0 else given, label)
    if not least <= len(sizes) <= 3 or any(size < 0 for size in sizes):
        raise ValueError(f"{label} must be one to three sizes, none negative; got {given!r}")
    return sizes


def _place(shader: ShaderInfo, resources: Resources) -> dict[BindingPoint, Any]:
    places = list(dict.fromkeys((binding.set, binding.binding) for binding in shader.bindings))
    if not isinstance(resources, Mapping):
        if not isinstance(resources, list | tuple) or len(resources) > len(places):
            raise TypeError(f"{shader.name} takes a mapping, or a list of {len(places)} resources")
        return dict(zip(places, resources, strict=False))
    names = {name: (b.set, b.binding) for b in shader.bindings for name in b.names}
    placed = {}
    for key, resource in resources.items():
        place = (0, key) if isinstance(key, int) else names.get(key, key)
        if place not in places:
            raise TypeError(f"{shader.name} has no binding {key!r}; {suggest(key, names)}")
        if place in placed:
            raise TypeError(f"{shader.name}: the binding {key!r} was given twice")
        placed[place] = resource
    return placed


class _DescriptorFiller:
    """Turns what a caller gives into what descriptors can take."""

    def __init__(
        self,
        device: Device,
        constants: Mapping[str, Any],
        least_bytes: Mapping[BindingPoint, int],
        guarded: GuardedCopies | None,
    ) -> None:
        self._guarded = guarded
        self._device, self._constants, self._least_bytes = device, constants, least_bytes
        self.before: list[Work] = []  # and after the dispatch: copies of views
        self.after: list[Work] = []
        self.results: list[tuple[GuardedTensor, Span | Image]] = []
        self.writable = WritableArrays(device)

    def describe(self, binding: Binding, given: Any, writable: bool, label: str) -> list[Any]:
        if given is None and binding.type == "uniform_buffer":
            names = (member.name for member in binding.members)
            given = {name: self._constants[name] for name in names if name in self._constants}
        if given is None:
            raise TypeError(f"{label}: nothing is given for this {binding.type}")
        is_array = binding.count > 1 or binding.count_formula
        items = given if isinstance(given, list) and is_array else [given]
        if len(items) != binding.count:
            raise TypeError(f"{label}: expected a list of {binding.count} resources")
        if binding.type in _BUFFERS:
            return [self._buffer(binding, item, writable, label) for item in items]
        return [self._image(binding, item, writable, label) for item in items]

    def _buffer(self, binding: Binding, given: Any, writable: bool, label: str) -> Span:
        uniform = binding.type == "uniform_buffer"
        if isinstance(given, Mapping) and uniform:
            given = pack(binding.members, given, label)
        if isinstance(given, bytes):
            given = self._device.array(np.frombuffer(given, np.uint8))
        elif isinstance(given, np.ndarray):
            if self._device.recording:
                raise TypeError(f"{label}: a recording takes only arrays that are on the device")
            if writable and given.flags.writeable:
                given = self.writable.upload(given, label)
            elif binding.access == "write":
                raise ValueError(f"{label}: the shader writes here, but the array is read-only")
            else:
                given = self._device.array(given)
        if not isinstance(given, DeviceArray):
            raise TypeError(f"{label}: expected an array or bytes, got {type(given).__name__}")
        self._check_device(given, label)
        if given.nbytes < (least := self._least_bytes[binding.set, binding.binding]):
            raise ValueError(f"{label}: the block has {least} bytes, got {given.nbytes}")
        if self._guarded and not uniform:
            return self._guarded.span(binding, given)
        backend, span = self._device.backend, given.buffer
        if not backend.can_bind(span) or (uniform and span.offset):
            span = backend.buffer(given.nbytes, self.before)
            self.before.append(Copy(given.buffer, span, given.nbytes))
            self.after += [Copy(span, given.buffer, given.nbytes)] if writable else []
        if writable:
            self._note_result(label, given, span)
        return (
            span.part(0, min(span.size, backend.limits.maxUniformBufferRange)) if uniform else span
        )

    def _note_result(self, label: str, given: DeviceArray | Image, resource: Span | Image) -> None:
        name = label.rpartition(": ")[2]
        self.results.append((GuardedTensor(name, given.shape, given.dtype), resource))

    def _image(self, binding: Binding, given: Any, writable: bool, label: str) -> Any:
        device = self._device
        if binding.type == "sampler":
            if not isinstance(given, Sampler):
                raise TypeError(f"{label}: expected a Sampler, got {type(given).__name__}")
            return check_sampler(given)
        combined = binding.type == "combined_image_sampler"
        paired = combined and type(given) is tuple and len(given) == 2
        image, sampler = given if paired else (given, Sampler())
        if not isinstance(image, Image) or not isinstance(sampler, Sampler):
            expected = "an image from device.image()"
            if combined:
                expected += ", or (image, Sampler)"
            raise TypeError(f"{label}: expected {expected}, got {type(given).__name__}")
        self._check_device(image, label)
        if image.dim != binding.dim:
            raise ValueError(f"{label}: expected a {binding.dim} image, got a {image.dim} one")
        if image.scalar != binding.scalar or binding.format not in ("", image.format):
            expected = binding.format or f"{binding.scalar} texels"
            raise TypeError(f"{label}: expected an image of {expected}, got {image.format}")
        if binding.type == "storage_image" and not image.storable:
            raise DeviceError(f"{label}: {device.name} has no storage images of {image.format}")
        if sampler.filter == "linear" and not image.filterable:
            raise DeviceError(f"{label}: {device.name} cannot filter images of {image.format}")
        if writable:
            self._note_result(label, image, image)
        return (image, check_sampler(sampler)) if combined else image

    def _check_device(self, resource: DeviceArray | Image, label: str) -> None:
        if resource.device is not self._device:
            raise ValueError(f"{label}: it is on another device")
