"""A shader's descriptors at the values of its specialization constants."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.registry.interface import Binding
from shadergen.registry.internals import interface_of
from shadergen.registry.registry import ShaderInfo
from shadergen.spirv.layout import Layouts
from shadergen.spirv.module import Decoration, Module

Place = tuple[int, int]  # set, binding

_LIMITS = {
    "maxPerStageDescriptorStorageBuffers": ("storage_buffer",),
    "maxPerStageDescriptorUniformBuffers": ("uniform_buffer",),
    "maxPerStageDescriptorStorageImages": ("storage_image",),
    "maxPerStageDescriptorSampledImages": ("combined_image_sampler", "sampled_image"),
    "maxPerStageDescriptorSamplers": ("combined_image_sampler", "sampler"),
}


def bindings_at(shader: ShaderInfo, values: Mapping[int, Any]) -> dict[Place, Binding]:
    """One binding for each place. Where several declarations share it, the longest counts."""
    # A package of the first release has no formulas for its counts, but its code has the lengths.
    in_code = _counts_in_code(shader, values) if values and not hasattr(shader, "inputs") else {}
    placed: dict[Place, Binding] = {}
    for binding in interface_of(shader).bindings:
        place = binding.set, binding.binding
        count = in_code.get(place) or binding.count_at(values)
        if place in placed:
            count = max(count, placed[place].count)
        same = count == binding.count
        placed[place] = binding if same else Binding(**{**vars(binding), "count": count})
    return placed


def _counts_in_code(shader: ShaderInfo, values: Mapping[int, Any]) -> dict[Place, int]:
    module = Module(shader.spirv)
    module.specialize(values)
    layouts = Layouts(module)
    counts: dict[Place, int] = {}
    for variable in module.variables:
        marks = module.decorations[variable[1]]
        if Decoration.BINDING in marks and (pointee := module.pointee(variable)):
            _, lengths, _ = layouts.peel(pointee)
            place = marks.get(Decoration.DESCRIPTOR_SET, 0), marks[Decoration.BINDING]
            counts[place] = max(counts.get(place, 0), lengths[0] if lengths else 1)
    return counts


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
