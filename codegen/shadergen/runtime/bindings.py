"""A shader's descriptors at the values of its specialization constants."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.registry.interface import Binding
from shadergen.registry.internals import interface_of
from shadergen.registry.registry import ShaderInfo
from shadergen.spirv.bindings import bindings_of
from shadergen.spirv.layout import TypeLayouts
from shadergen.spirv.module import Module

BindingPoint = tuple[int, int]  # set, binding

_LIMITS = {
    "maxPerStageDescriptorStorageBuffers": ("storage_buffer",),
    "maxPerStageDescriptorUniformBuffers": ("uniform_buffer",),
    "maxPerStageDescriptorStorageImages": ("storage_image",),
    "maxPerStageDescriptorSampledImages": ("combined_image_sampler", "sampled_image"),
    "maxPerStageDescriptorSamplers": ("combined_image_sampler", "sampler"),
}


def bindings_at(shader: ShaderInfo, values: Mapping[int, Any]) -> dict[BindingPoint, Binding]:
    """One binding for each place. Where several declarations share it, the longest counts."""
    # A package of the first release has no formulas for its counts, but its code has the lengths.
    is_old = not hasattr(shader, "inputs")
    in_code = largest_in_code(shader, values, "count") if values and is_old else {}
    placed: dict[BindingPoint, Binding] = {}
    for binding in interface_of(shader).bindings:
        place = binding.set, binding.binding
        count = in_code.get(place) or binding.count_at(values)
        if place in placed:
            count = max(count, placed[place].count)
        same = count == binding.count
        placed[place] = binding if same else Binding(**{**vars(binding), "count": count})
    return placed


def largest_in_code(
    shader: ShaderInfo, values: Mapping[int, Any], field: str
) -> dict[BindingPoint, int]:
    """A field of the bindings at each place, reflected again with these constants."""
    module = Module(shader.spirv, values)
    found: dict[BindingPoint, int] = {}
    for binding in bindings_of(module, TypeLayouts(module)).values():
        if field in binding:
            place = binding["set"], binding["binding"]
            found[place] = max(found.get(place, 0), binding[field])
    return found


def check_counts(shader: str, bindings: Iterable[Binding], device: str, limits: Any) -> None:
    """`limits` is a VkPhysicalDeviceLimits."""
    counts = [(binding.type, binding.count) for binding in bindings]
    for limit, kinds in _LIMITS.items():
        needed = sum(count for kind, count in counts if kind in kinds)
        if needed > (most := getattr(limits, limit)):
            raise DeviceError(
                f"{shader} needs {limit} of {needed:,} with these constants, "
                f"but {device} has {most:,}"
            )
