"""Presets: the ways in which shadergen can read a tree. Each is one module with one class."""

from __future__ import annotations

import importlib

from shadergen.model.settings import DropIn
from shadergen.presets.preset import Preset

# The name of each preset's module → its class. Only the one in use is imported.
PRESETS = {
    "default": "Default",
    "pytorch": "PyTorch",
    "executorch": "ExecuTorch",
    "executorch-webgpu": "ExecuTorchWebGPU",
}


def load_preset(name: str, switches: DropIn | None = None) -> Preset:
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    preset: Preset = getattr(module, PRESETS[name])(switches or DropIn())
    return preset
