"""Pipelines, cached in memory and, through the driver's own cache, on disk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.registry.interface import Binding
from shadergen.registry.internals import digest_of, interface_of, subgroup_size_of
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.instance import PhysicalDevice
from shadergen.runtime.vulkan.loop_guard import LoopGuard
from shadergen.runtime.vulkan.loop_probe import add_probe
from shadergen.runtime.vulkan.programs import COMPUTE, Program
from shadergen.storage import digest, read_or_none, seal, unseal, write_atomically

Specialization = Mapping[int, bytes]  # id → value
_MOST_CACHE_BYTES = 64 << 20


def _open_cache(device: Handle, saved: bytes) -> tuple[Handle, int]:
    """With the bytes that it took. Without them, or without any cache, a start is only slower."""
    for data in dict.fromkeys((saved, b"")):
        with suppress(DeviceError):
            # Some drivers fail on a pointer to no data.
            fields = {"initialDataSize": len(data), "pInitialData": data or NULL}
            return api.create("PipelineCache", device, **fields), len(data)
    return NULL, 0


def create_pipeline(
    program: Program, spirv: bytes, values: Specialization, cache: Handle, flags: int = 0
) -> Handle:
    entries, data = [], b""
    for number, value in values.items():
        entries.append({"constantID": number, "offset": len(data), "size": len(value)})
        data += value.ljust(8, b"\0")
    specialization = {
        "mapEntryCount": len(entries),
        "pMapEntries": entries,
        "dataSize": len(data),
        "pData": data,
    }
    code = ffi.from_buffer("uint32_t[]", spirv)
    module = api.create("ShaderModule", program.device, codeSize=len(spirv), pCode=code)
    try:
        stage = {
            "stage": COMPUTE,
            "module": module,
            "pName": interface_of(program.shader).entry_points[0],
        }
        stage["pSpecializationInfo"] = [specialization] if entries else []
        if "computeFullSubgroups" in interface_of(program.shader).required_features:
            stage["flags"] = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
        if size := subgroup_size_of(program.shader):
            kind = "PipelineShaderStageRequiredSubgroupSizeCreateInfo"
            stage["pNext"] = api.new(kind, requiredSubgroupSize=size)
        info = api.new("ComputePipelineCreateInfo", flags=flags, stage=stage, layout=program.layout)
        made = ffi.new("VkPipeline*")
        result = vk.vkCreateComputePipelines(program.device, cache, 1, info, NULL, made)
        api.check(result, f"creating a pipeline for {program.shader.name}")
        return made[0]
    finally:
        vk.vkDestroyShaderModule(program.device, module, NULL)


class Pipelines:
    def __init__(
        self, device: Handle, physical: PhysicalDevice, folder: Path, guard: LoopGuard
    ) -> None:
        self._device, self._guard = device, guard
        self._cleanup = ExitStack()
        self._programs: dict[Any, Program] = {}
        self._pipelines: dict[Any, Handle] = {}
        self._saved = 0

        known = physical.properties
        driver = [known.vendorID, known.deviceID, known.driverVersion, *known.pipelineCacheUUID]
        self.path = folder / "pipelines" / f"{digest(str(driver))}.bin"
        # Drivers trust this data and crash on a damaged file, hence the seal.
        data = unseal(read_or_none(self.path)) or b""
        usable = data if len(data) <= _MOST_CACHE_BYTES else b""
        self._cache, self.bytes_restored = _open_cache(device, usable)

    def __len__(self) -> int:
        return len(self._pipelines)

    def program(self, shader: ShaderInfo, bindings: Mapping[BindingPoint, Binding]) -> Program:
        # Optimized shaders can have the same code and yet declare different bindings.
        counts = (binding.count for binding in bindings.values())
        key = (digest_of(shader), interface_of(shader), subgroup_size_of(shader), *counts)
        if key not in self._programs:
            program = Program(self._device, shader, bindings, self._cleanup, self._guard)
            self._programs[key] = program
        return self._programs[key]

    def get(
        self,
        program: Program,
        values: Specialization,
        local_size: Sequence[int],
        patched: bool = False,
    ) -> Handle:
        key = (program, patched, *sorted(values.items()))
        if key not in self._pipelines:
            spirv = program.patched.spirv if patched else program.shader.spirv
            if program.probe:
                place = program.probe.set, program.probe.binding
                spirv = add_probe(spirv, place, local_size)
            self._pipelines[key] = create_pipeline(program, spirv, values, self._cache)
        return self._pipelines[key]

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Destroy the pipelines that the block made if it fails, else save them."""
        before = len(self._pipelines)
        try:
            yield
        except BaseException:
            self._keep(before)
            raise
        self.save()

    def _keep(self, count: int) -> None:
        while len(self._pipelines) > count:
            vk.vkDestroyPipeline(self._device, self._pipelines.popitem()[1], NULL)

    def save(self) -> None:
        if len(self._pipelines) == self._saved or self._cache == NULL:
            return
        with suppress(OSError, DeviceError):  # without the file, the next start is only slower
            size = ffi.new("size_t*")
            api.check(vk.vkGetPipelineCacheData(self._device, self._cache, size, NULL), "saving")
            data = ffi.new("char[]", size[0])
            api.check(vk.vkGetPipelineCacheData(self._device, self._cache, size, data), "saving")
            write_atomically(self.path, seal(ffi.buffer(data, size[0])[:]))
            self._saved = len(self._pipelines)

    def close(self) -> None:
        self.save()
        for pipeline in self._pipelines.values():
            vk.vkDestroyPipeline(self._device, pipeline, NULL)
        self._cleanup.close()
        vk.vkDestroyPipelineCache(self._device, self._cache, NULL)
