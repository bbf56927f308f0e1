"""The names that PyTorch's templates use."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from shadergen.model.dtypes import DTYPES
from shadergen.render.executorch import GET_POS, opaque_types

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


def image_format(variables: Mapping[str, Any], defaults: Mapping[str, Any]) -> Any:
    """FORMAT, which follows DTYPE whatever the params say."""
    name = str(variables.get("DTYPE"))
    if name in ("int32", "uint32", "int8", "uint8", "float32"):
        return DTYPES[name.replace("float32", "float")].image_format
    return defaults[f"{name.upper() if name in ('int', 'uint') else 'FLOAT'}_IMAGE_FORMAT"]
