"""What a device is given, whichever language it was written in. One registry holds one target."""

from __future__ import annotations

from collections.abc import Mapping

# The optional features that a shader can need.
_WEBGPU_FEATURES = (
    "shader-f16 subgroups clip-distances dual-source-blending primitive-index "
    "bgra8unorm-storage texture-formats-tier1 texture-formats-tier2"
)


class Target:
    key: str  # in the settings and the manifest
    name: str
    ending: str  # and the folder of its files
    api: str  # that takes it
    is_text: bool
    runs_ops: bool  # shadergen's runtime, tuning and Vulkan glue serve it

    @property
    def why_no_ops(self) -> str:
        hint = f"give each shader's source to a {self.api} library"
        return f"these shaders are {self.name}, and ops run only on Vulkan: {hint}"

    def feature_names(self) -> frozenset[str]:
        raise NotImplementedError

    def limit_names(self) -> tuple[str, ...]:
        return tuple(self.default_limits())

    def default_limits(self) -> Mapping[str, int]:
        """Those of every device, unless its profile gives others."""
        return {}


class SpirvTarget(Target):
    key, name, ending, api = "spirv", "SPIR-V", "spv", "Vulkan"
    is_text, runs_ops = False, True

    def feature_names(self) -> frozenset[str]:
        from shadergen.khronos.vulkan import FEATURE_NAMES

        return frozenset(FEATURE_NAMES)

    def limit_names(self) -> tuple[str, ...]:
        from shadergen.registry.hardware import ALL_LIMITS

        return (*ALL_LIMITS, "apiVersion")


class WgslTarget(Target):
    key, name, ending, api = "wgsl", "WGSL", "wgsl", "WebGPU"
    is_text, runs_ops = True, False

    def feature_names(self) -> frozenset[str]:
        return frozenset(_WEBGPU_FEATURES.split())

    def default_limits(self) -> Mapping[str, int]:
        from shadergen.wgsl.limits import DEFAULTS

        return DEFAULTS


SPIRV, WGSL = SpirvTarget(), WgslTarget()
TARGETS = {each.key: each for each in (SPIRV, WGSL)}
