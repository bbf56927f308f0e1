"""The simulator as a device's backend."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from shadergen.diagnostics import DeviceError
from shadergen.khronos import spirv
from shadergen.ops.texels import FORMATS
from shadergen.registry.device import DeviceProfile
from shadergen.registry.hardware import api_version
from shadergen.registry.internals import digest_of, subgroup_size_of
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime.arrays import Array
from shadergen.runtime.backend import Backend
from shadergen.runtime.images import Image
from shadergen.runtime.shader_needs import SHADER_EXTENSIONS, SHADER_FEATURES, compatible
from shadergen.runtime.subgroups import SubgroupSizes
from shadergen.runtime.work import Copy, Dispatch, Launch, Span, Work, padded
from shadergen.simulator.checks.marks import UNSET, Origins
from shadergen.simulator.dispatch import dispatch
from shadergen.simulator.kernel import Kernel
from shadergen.simulator.memory import ByteMemory
from shadergen.simulator.texture import Texture
from shadergen.spirv.code import Line

SUBGROUP_SIZES = (4, 8, 16, 32, 64, 128)
_MOST_KERNELS = 64
_DESCRIPTORS = "StorageBuffers UniformBuffers StorageImages SampledImages Samplers".split()
# As generous as the largest GPUs.
_LIMITS = SimpleNamespace(
    maxStorageBufferRange=2**30,
    maxUniformBufferRange=2**30,
    maxComputeWorkGroupSize=(2048, 2048, 2048),
    maxComputeWorkGroupInvocations=2048,
    maxComputeSharedMemorySize=256 << 10,
    maxImageDimension2D=32768,
    maxImageDimension3D=16384,
    **{f"maxPerStageDescriptor{kind}": 4096 for kind in _DESCRIPTORS},
)


class SimulatedImage(NamedTuple):
    texture: Texture
    storable: bool = True
    filterable: bool = True


def simulator_profile(without: Collection[str] = ()) -> DeviceProfile:
    enables = set().union(*spirv.CAPABILITIES.values())
    flags = {each.name for each in enables if each.kind == "property"}
    offered = compatible({*SHADER_FEATURES, *SHADER_EXTENSIONS, *flags}, without)
    limits = {name: value for name, value in vars(_LIMITS).items() if "Compute" in name}
    sizes = {"minSubgroupSize": SUBGROUP_SIZES[0], "maxSubgroupSize": SUBGROUP_SIZES[-1]}
    return DeviceProfile(
        features=offered - SHADER_EXTENSIONS,
        limits={**limits, **sizes, "apiVersion": api_version(1, 4)},
        name="the simulator",
        extensions=offered & SHADER_EXTENSIONS,
    )


class Simulator(Backend):
    def __init__(self, without: Collection[str], subgroup_size: int) -> None:
        if subgroup_size not in SUBGROUP_SIZES:
            raise ValueError(
                f"a subgroup size is a power of two from 4 to 128, not {subgroup_size}"
            )
        self.profile, self.limits = simulator_profile(without), _LIMITS
        self.subgroup_sizes = SubgroupSizes(self.profile.name, subgroup_size, SUBGROUP_SIZES, 512)
        self.origins, self.steps = Origins(), 0
        # By a shader's name and digest: what gives its code with the author's lines.
        self._debug_code: dict[tuple[str, str], Callable[[str], bytes | None]] = {}
        self._kernels: dict[Any, Kernel] = {}
        self._lines: set[Line] = set()
        self._lines_run: set[Line] = set()

    def buffer(self, size: int, before: list[Work]) -> Span:
        span = self.upload(np.zeros(size, np.uint8))
        _set_marks(span, size, UNSET)
        return span

    def upload(self, data: Any, host: bool = False) -> Span:
        content = np.zeros(padded(len(data)), np.uint8)
        content[: len(data)] = np.frombuffer(data, np.uint8)
        return Span(ByteMemory(content), 0, len(content))

    def download(self, source: Span, into: Any) -> None:
        into[:] = _bytes(source, len(into))

    def can_bind(self, span: Span) -> bool:
        return bool(span.size == span.storage.size)

    def address(self, span: Span) -> int:
        return int(span.storage.address + span.offset)

    def image(self, extent: Sequence[int], format: str) -> SimulatedImage:
        _, name, channels, scalar = FORMATS[format]
        dtype = np.dtype(name)
        memory = self.buffer(math.prod(extent) * channels * dtype.itemsize, []).storage
        normalized = scalar == "float" and dtype.kind != "f"
        texture = Texture(memory, tuple(extent), dtype, channels, normalized)
        return SimulatedImage(texture, filterable=scalar == "float")

    def take_debug_code(self, registry: Registry, code_of: Callable[[str], bytes | None]) -> None:
        for name in registry.names():
            self._debug_code[name, digest_of(registry.shader(name))] = code_of

    def prepare(self, launch: Launch) -> None:
        self.kernel(launch.code.shader, launch.code.values)

    def kernel(self, shader: ShaderInfo, values: dict[int, bytes]) -> Kernel:
        size = subgroup_size_of(shader) or self.subgroup_sizes.default
        subject = shader.name, digest_of(shader)
        if (key := (subject, size, *sorted(values.items()))) not in self._kernels:
            if len(self._kernels) >= _MOST_KERNELS:
                self.lines()
                del self._kernels[next(iter(self._kernels))]
            code = self._debug_code[subject](shader.name) if subject in self._debug_code else None
            self._kernels[key] = Kernel(shader.name, code or shader.spirv, values, size)
            self.pipelines_created += 1
        return self._kernels[key]

    def lines(self) -> tuple[set[Line], set[Line]]:
        """Of all shaders so far: those that have code, and those that have run."""
        for kernel in self._kernels.values():
            lines, run = kernel.lines()
            self._lines |= lines
            self._lines_run |= run
        return self._lines, self._lines_run

    def run(self, works: Sequence[Work], label: str) -> None:
        for work in works:
            if isinstance(work, Dispatch):
                code, push, groups = work.launch
                bound = {place: list(map(_bound, each)) for place, each in work.resources.items()}
                kernel = self.kernel(code.shader, code.values)
                self.steps += dispatch(kernel, groups, bound, push, self.origins)
            elif isinstance(work, Copy):
                _copy(_span(work.source), _span(work.target), work.size)
            else:
                target = _span(work.target)
                _bytes(target, target.size)[:] = 0
                _set_marks(target, target.size, None)

    def time(self, works: Sequence[Work], label: str) -> float:
        raise DeviceError(f"{label}: the simulator cannot tell how long a device takes")

    def take_marks(self, resource: Span | Image, size: int, width: int) -> Array:
        """That of each number of this width. They count as sound from now on."""
        span = _span(resource)
        unit = math.gcd(width, 8)
        marks = span.storage.marks_of(np.arange(size // unit), unit)
        span.storage.marks = None
        return np.asarray(marks.reshape(-1, width // unit).max(axis=1))


def _span(resource: Span | Image) -> Span:
    if isinstance(resource, Span):
        return resource
    memory = resource.storage.texture.memory
    return Span(memory, 0, memory.size)


def _bound(item: Any) -> Any:
    if type(item) is tuple:
        return _bound(item[0]), item[1]
    if isinstance(item, Image):
        return item.storage.texture
    return item.storage if isinstance(item, Span) else item


def _bytes(span: Span, size: int) -> Array:
    return np.asarray(span.storage.data[span.offset : span.offset + size])


def _units(span: Span, size: int, unit: int) -> Array:
    return np.arange(span.offset // unit, (span.offset + size) // unit)


def _set_marks(span: Span, size: int, mark: Any) -> None:
    unit = math.gcd(span.offset, size, 8)
    span.storage.set_marks(_units(span, size, unit), unit, mark)


def _copy(source: Span, target: Span, size: int) -> None:
    _bytes(target, size)[:] = _bytes(source, size)
    if not source.storage.marks:
        _set_marks(target, size, None)
        return
    unit = math.gcd(source.offset, target.offset, size, source.storage.marks.grain)
    marks = source.storage.marks_of(_units(source, size, unit), unit)
    target.storage.set_marks(_units(target, size, unit), unit, marks)
