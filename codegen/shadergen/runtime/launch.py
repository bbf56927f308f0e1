"""From a shader's constants and work size to a launch that the device can take."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.registry.interface import Member
from shadergen.registry.internals import interface_of
from shadergen.registry.pack import pack, pack_scalar
from shadergen.registry.registry import ShaderInfo
from shadergen.registry.sizes import evaluate
from shadergen.runtime.backend import Backend
from shadergen.runtime.bindings import BindingPoint, bindings_at, check_counts, largest_in_code
from shadergen.runtime.device import Device
from shadergen.runtime.work import Launch, SpecializedShader
from shadergen.spirv.codes import Storage
from shadergen.spirv.memory import memory_of
from shadergen.spirv.module import Module


def _values_by_id(
    shader: ShaderInfo, constants: Mapping[str, Any], local_size: Sequence[int]
) -> dict[int, Any]:
    values = {c.id: constants[c.name] for c in shader.spec_constants if c.name in constants}
    for number, size in zip(shader.local_size_ids, local_size, strict=False):
        if number is not None:
            values[number] = size
    return values


def specialize(
    device: Device, shader: ShaderInfo, constants: Mapping[str, Any], local_size: Sequence[int]
) -> SpecializedShader:
    return specialize_by_id(device.backend, shader, _values_by_id(shader, constants, local_size))


def specialize_by_id(
    backend: Backend, shader: ShaderInfo, values: Mapping[int, Any]
) -> SpecializedShader:
    """Raises for constants that the shader or the device cannot take."""
    local = [
        default if number is None else values.get(number, default)
        for number, default in zip(shader.local_size_ids, shader.local_size, strict=True)
    ]
    packed = {
        c.id: pack_scalar(c.type, values[c.id], f"{shader.name}.{c.name or 'local_size'}")
        for c in shader.spec_constants
        if c.id in values
    }
    if min(local) < 1:
        raise ValueError(f"{shader.name}: a workgroup cannot have the size {tuple(local)}")
    sides = backend.limits.maxComputeWorkGroupSize
    most = backend.limits.maxComputeWorkGroupInvocations
    if math.prod(local) > most or any(local[axis] > sides[axis] for axis in range(3)):
        raise DeviceError(
            f"{shader.name}: a workgroup of {tuple(local)} is too large for "
            f"{backend.profile.name}, which allows {tuple(sides)} and {most} invocations in all"
        )
    if shader.shared_memory and values:
        _check_shared_memory(backend, shader, values)
    for bound in interface_of(shader).array_bounds:
        if (needed := evaluate(bound.formula, values)) > bound.most:
            raise ValueError(
                f"{shader.name}: with these constants the array '{bound.name}' overlaps what "
                f"follows it: {needed:,} bytes are needed where there is room for {bound.most:,}"
            )
    backend.subgroup_sizes.check(shader, local)
    bindings = bindings_at(shader, values)
    check_counts(shader.name, bindings.values(), backend.profile.name, backend.limits)
    return SpecializedShader(shader, packed, local, bindings)


def _check_shared_memory(backend: Backend, shader: ShaderInfo, values: Mapping[int, Any]) -> None:
    needed = memory_of(Module(shader.spirv, values), Storage.WORKGROUP).value
    if needed > (most := backend.limits.maxComputeSharedMemorySize):
        raise DeviceError(
            f"{shader.name} needs {needed:,} bytes of shared memory with these constants, "
            f"but {backend.profile.name} has {most:,}"
        )


def block_sizes(
    device: Device, shader: ShaderInfo, constants: Mapping[str, Any], local_size: Sequence[int]
) -> dict[BindingPoint, int]:
    """The least bytes for each buffer: those of the largest block that is declared at its place."""
    sizes: dict[BindingPoint, int] = {}
    for binding in shader.bindings:
        place = binding.set, binding.binding
        sizes[place] = max(sizes.get(place, 0), binding.size)
    values = _values_by_id(shader, constants, local_size)
    if values and any(_has_fixed_array(binding.members) for binding in shader.bindings):
        specialize(device, shader, constants, local_size)  # refuses values that are no lengths
        # A specialization constant can be the length of an array, which the build cannot know.
        sizes.update(largest_in_code(shader, values, "size"))
    return sizes


def _has_fixed_array(members: Sequence[Member]) -> bool:
    return any(any(member.array) or _has_fixed_array(member.members) for member in members)


def groups_for(code: SpecializedShader, global_size: Sequence[int]) -> list[int]:
    sizes, groups = [*global_size, 1, 1][:3], []
    for size, side in zip(sizes, code.local_size, strict=True):
        groups.append((size + side - 1) // side)
        if groups[-1] * side > 2**32:
            raise ValueError(
                f"{code.shader.name}: the global size {tuple(sizes)} needs over 32 bits"
            )
    return groups


def make_launch(
    device: Device,
    shader: ShaderInfo,
    constants: Mapping[str, Any],
    global_size: Sequence[int],
    local_size: Sequence[int],
) -> Launch:
    """`constants` holds the push and specialization constants by name."""
    pushed = {m.name: constants[m.name] for m in shader.push_constants if m.name in constants}
    push = pack(shader.push_constants, pushed, shader.name)
    code = specialize(device, shader, constants, local_size)
    launch = Launch(code, push, groups_for(code, global_size))
    device.backend.prepare(launch)
    return launch
