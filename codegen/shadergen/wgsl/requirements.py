"""The features and limits that a module asks of a WebGPU device."""

from __future__ import annotations

import math
from collections import Counter

from shadergen.model.terms import Term, compute
from shadergen.wgsl.limits import DEFAULTS
from shadergen.wgsl.module import EntryPoint, GlobalVariable, TranslationUnit
from shadergen.wgsl.types import SAMPLERS

_READ_WRITE_FORMATS = ("r32float", "r32sint", "r32uint")
CORE_FORMATS = frozenset("""
r32float r32sint r32uint rg32float rg32sint rg32uint rgba32float rgba32sint rgba32uint rgba16float
rgba16sint rgba16uint rgba8unorm rgba8snorm rgba8sint rgba8uint""".split())  # fmt: skip
_RANGES = {"uniform": "maxUniformBufferRange", "storage": "maxStorageBufferRange"}


def features_of(module: TranslationUnit) -> list[str]:
    found = {"shader-f16" if name == "f16" else name.replace("_", "-") for name in module.enabled}
    for variable in module.variables.values():
        if variable.type.name.startswith("texture_storage") and not variable.space:
            texel, access = variable.type.arguments[:2]
            if texel == "bgra8unorm":
                found.add("bgra8unorm-storage")
            elif access == "read_write" and texel not in _READ_WRITE_FORMATS:
                found.add("texture-formats-tier2")
            elif texel not in CORE_FORMATS:
                found.add("texture-formats-tier1")
    return sorted(found)


def workgroup_memory(entry: EntryPoint) -> Term:
    """As WebGPU counts it: each variable takes a multiple of 16 bytes."""
    total = Term(0)
    for variable in entry.variables:
        if variable.space == "workgroup":
            total = compute("add", total, compute("align", variable.type.size_term, Term(16)))
    return total


def limits_of(module: TranslationUnit) -> dict[str, int]:
    """The most that any entry point needs."""
    found: Counter[str] = Counter()
    for entry in module.entry_points:
        found |= _entry_limits(entry)
    return found


def _entry_limits(entry: EntryPoint) -> Counter[str]:
    found = Counter(maxComputeSharedMemorySize=workgroup_memory(entry).value)
    for axis, size in enumerate(entry.local_size):
        if size > 1:
            found[f"maxComputeWorkGroupSize[{axis}]"] = size
            found["maxComputeWorkGroupInvocations"] = math.prod(entry.local_size)
    for variable in entry.variables:
        if variable.space == "immediate":
            found["maxPushConstantsSize"] += variable.type.size
        if variable.slot:
            group, binding = variable.slot
            found.update(f"maxPerStageDescriptor{kind}" for kind in _descriptors(variable))
            found |= Counter(maxBoundDescriptorSets=group + 1)
            rare = {"maxBindingsPerBindGroup": binding + 1}
            if variable.space:
                rare[_RANGES[variable.space]] = variable.type.size
            found |= Counter({name: n for name, n in rare.items() if n > DEFAULTS[name]})
    return found


def _descriptors(variable: GlobalVariable) -> list[str]:
    name = variable.type.name
    if variable.space:
        return [f"{variable.space.capitalize()}Buffers"]
    if name == "texture_external":
        return ["SampledImages"] * 4 + ["Samplers", "UniformBuffers"]
    if name in SAMPLERS:
        return ["Samplers"]
    return ["StorageImages" if name.startswith("texture_storage") else "SampledImages"]
