"""PyTorch's preset, and the names that its templates use."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import Location, Report
from shadergen.model.dtypes import DTYPES
from shadergen.presets.script import GET_POS, ScriptPreset, opaque_types

if TYPE_CHECKING:
    from shadergen.model.shaders import Shader, ShaderTable

_STORAGE_TYPES = ("TEXTURE_2D", "TEXTURE_3D", "BUFFER", "UNKNOWN")
_TYPES = {name: DTYPES[name] for name in ("float", "half", "int", "uint", "int8", "uint8")}

VARIABLES: dict[str, Any] = {
    "PRECISION": "highp",
    "FLOAT_IMAGE_FORMAT": DTYPES["half"].image_format,
    "INT_IMAGE_FORMAT": DTYPES["int"].image_format,
    "UINT_IMAGE_FORMAT": DTYPES["uint"].image_format,
    "IMAGE_FORMAT": MappingProxyType({name: t.image_format for name, t in _TYPES.items()}),
    "IMAGE_T": opaque_types("image", _TYPES),
    "SAMPLER_T": opaque_types("sampler", _TYPES),
    # The two entries that break the pattern are PyTorch's own, and shaders are written to them.
    "VEC4_T": MappingProxyType(
        {**{n: f"{t.prefix}vec4" for n, t in _TYPES.items()}, "int8": "vec4"}
    ),
    "T": MappingProxyType({**{name: t.kind for name, t in _TYPES.items()}, "uint8": "uint8"}),
    "GET_POS": GET_POS,
}


def _image_format(variables: Mapping[str, Any], defaults: Mapping[str, Any]) -> Any:
    """FORMAT, which follows DTYPE whatever the params say."""
    name = str(variables.get("DTYPE"))
    if name in ("int32", "uint32", "int8", "uint8", "float32"):
        return DTYPES[name.replace("float32", "float")].image_format
    return defaults[f"{name.upper() if name in ('int', 'uint') else 'FLOAT'}_IMAGE_FORMAT"]


def _storage_types(shader: Shader) -> list[str]:
    return [kind or "UNKNOWN" for kind in (shader.weight_storage, shader.bias_storage)]


class PyTorch(ScriptPreset):
    target_env = "vulkan1.0"
    variables = VARIABLES
    added_names = ("FORMAT",)
    spv_template = "spv_pytorch.cpp"

    def complete(self, values: dict[str, Any], shared: Mapping[str, Any], params_file: str) -> None:
        values["FORMAT"] = _image_format(values, shared)

    def spv_fields(self, shader: Shader) -> str:
        return ", ".join(f"api::StorageType::{kind}" for kind in _storage_types(shader))

    def check_spv(self, registry: ShaderTable, report: Report) -> None:
        for shader in registry.shaders.values():
            for kind in _storage_types(shader):
                if kind not in _STORAGE_TYPES:
                    hint = f"PyTorch knows {', '.join(_STORAGE_TYPES)}"
                    report.error(f"unknown storage type '{kind}'", Location(shader.path), hint)
        super().check_spv(registry, report)
