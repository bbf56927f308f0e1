"""The functions with which a WGSL template spells its types."""

from __future__ import annotations

from typing import Any

from shadergen.diagnostics import suggest
from shadergen.model.dtypes import DTYPES

_OF_DTYPE = {"half": "f16", "float": "f32", "int": "i32", "uint": "u32"}
_SCALARS = {**_OF_DTYPE, "int32": "i32", "uint32": "u32", **{t: t for t in _OF_DTYPE.values()}}
_FORMATS = {"f16": "rgba16float", "f32": "rgba32float", "i32": "rgba32sint", "u32": "rgba32uint"}


def scalar_type(dtype: str) -> str:
    if dtype in _SCALARS:
        return _SCALARS[dtype]
    if dtype in DTYPES:
        raise ValueError(f"WGSL cannot store the dtype {dtype!r}; it has {', '.join(_OF_DTYPE)}")
    raise ValueError(f"unknown dtype {dtype!r}; {suggest(dtype, _SCALARS)}")


def vector_type(dtype: str, size: int = 4) -> str:
    if str(size) not in ("1", "2", "3", "4"):
        raise ValueError(f"a vector has 1 to 4 components, not {size!r}")
    return scalar_type(dtype) if str(size) == "1" else f"vec{size}<{scalar_type(dtype)}>"


def extensions(*dtypes: str) -> str:
    return "enable f16;" if "f16" in [scalar_type(each) for each in dtypes] else ""


HELPERS: dict[str, Any] = {
    "scalar_type": scalar_type,
    "vector_type": vector_type,
    "image_format": lambda dtype: _FORMATS[scalar_type(dtype)],
    "extensions": extensions,
    # As ExecuTorch's WebGPU templates have them.
    "buffer_scalar_type": scalar_type,
    "buffer_gvec_type": vector_type,
    "accum_scalar_type": lambda dtype: scalar_type(dtype).replace("f16", "f32"),
}
