"""The preset of ExecuTorch's WebGPU backend, and the three helpers that its templates use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shadergen.presets.script import ScriptPreset

_SCALARS = {"float": "f32", "half": "f16"}


def buffer_scalar_type(dtype: str) -> str:
    return _SCALARS.get(dtype, dtype)


def buffer_gvec_type(dtype: str, n: int) -> str:
    scalar = buffer_scalar_type(dtype)
    return scalar if n == 1 else f"vec{n}<{scalar}>"


def accum_scalar_type(dtype: str) -> str:
    return buffer_scalar_type("float" if dtype == "half" else dtype)


class ExecuTorchWebGPU(ScriptPreset):
    warnings_fail = flat_headers = False

    def complete(self, values: dict[str, Any], shared: Mapping[str, Any], params_file: str) -> None:
        """In place of WGSL's own, which refuse a type that they do not know."""
        for helper in (buffer_scalar_type, buffer_gvec_type, accum_scalar_type):
            values[helper.__name__] = helper
