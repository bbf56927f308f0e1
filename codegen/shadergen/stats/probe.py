"""The worker's side: makes pipelines on one GPU, and asks the driver about them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.registry.registry import Registry
from shadergen.runtime.launch import specialize_by_id
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, ffi, vk
from shadergen.runtime.vulkan.backend import VulkanBackend
from shadergen.runtime.vulkan.features import describe_offer
from shadergen.runtime.vulkan.pipelines import create_pipeline
from shadergen.runtime.vulkan.programs import Program
from shadergen.stats.model import ConstantsRefused, GpuFacts, Raw

_EXTENSION, _FEATURE = "VK_KHR_pipeline_executable_properties", "pipelineExecutableInfo"
_VALUES = ("b32", "i64", "u64", "f64")  # by a statistic's format


class Probe:
    def __init__(self, registry: Registry | None, wanted: str | None, cache_dir: Path) -> None:
        self._registry = registry
        extra = {_EXTENSION, _FEATURE}
        self._backend = VulkanBackend(wanted, None, False, False, (), cache_dir, extra)

    def facts(self) -> GpuFacts:
        backend = self._backend
        driver = api.new("PhysicalDeviceDriverProperties")
        head = api.new("PhysicalDeviceProperties2", pNext=driver)
        vk.vkGetPhysicalDeviceProperties2(backend.physical.handle, head)
        name, version = api.text(driver.driverName), api.text(driver.driverInfo)
        build = bytes(head.properties.pipelineCacheUUID).hex()
        gives_figures = _FEATURE in backend.profile.features
        return GpuFacts(backend.profile, name, version, build, gives_figures)

    def offer(self) -> dict[str, Any]:
        return describe_offer(self._backend.physical)

    def statistics(self, shader: str, values: Mapping[int, Any]) -> Raw:
        flags = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        with self._executable(shader, values, flags) as info:
            found = self._listed("Statistic", info, None)
            return {api.text(e.name): getattr(e.value, _VALUES[e.format]) for e in found}

    def disassembly(self, shader: str, values: Mapping[int, Any]) -> dict[str, str]:
        """Each form of the code that the driver gives as text, from the first to the last."""
        flags = vk.VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
        with self._executable(shader, values, flags) as info:
            found = self._listed("InternalRepresentation", info, None)
            texts = [ffi.new("char[]", each.dataSize + 1) for each in found]
            for each, text in zip(found, texts, strict=True):
                each.pData = text
            self._listed("InternalRepresentation", info, found)
            pairs = zip(found, texts, strict=True)
            return {api.text(each.name): api.text(text) for each, text in pairs if each.isText}

    @contextmanager
    def _executable(self, name: str, values: Mapping[int, Any], flags: int) -> Iterator[Any]:
        """A compute pipeline's own comes first."""
        assert self._registry
        backend, shader = self._backend, self._registry.shader(name)
        try:
            code = specialize_by_id(backend, shader, values)
        except (DeviceError, ValueError) as error:
            raise ConstantsRefused(str(error)) from None
        with ExitStack() as cleanup:
            program = Program(backend.handle, shader, code.bindings, cleanup, backend.loop_guard)
            pipeline = create_pipeline(program, shader.spirv, code.values, NULL, flags)
            cleanup.callback(vk.vkDestroyPipeline, backend.handle, pipeline, NULL)
            kind = vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR
            yield ffi.new("VkPipelineExecutableInfoKHR*", {"sType": kind, "pipeline": pipeline})

    def _listed(self, kind: str, info: Any, items: Any) -> Any:
        device, name = self._backend.handle, f"vkGetPipelineExecutable{kind}sKHR"
        function = ffi.cast(f"PFN_{name}", vk.vkGetDeviceProcAddr(device, name.encode()))
        count = ffi.new("uint32_t*", len(items or ()))
        if items is None:
            api.check(function(device, info, count, NULL), name)
            struct = ffi.typeof(f"VkPipelineExecutable{kind}KHR")
            items = ffi.new(ffi.getctype(struct, "[]"), [{"sType": api.type_of(struct)}] * count[0])
        api.check(function(device, info, count, items), name)
        return items
