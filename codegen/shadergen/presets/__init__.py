"""Presets: the ways in which shadergen can read a tree. Each is one module with one class."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import Diagnostic, Report
from shadergen.model.settings import DropIn, Settings

if TYPE_CHECKING:
    from shadergen.model.shaders import Shader, ShaderTable

# The name of each preset's module → its class. Only the one in use is imported.
PRESETS = {
    "default": "Default",
    "pytorch": "PyTorch",
    "executorch": "ExecuTorch",
    "executorch-webgpu": "ExecuTorchWebGPU",
}


class Preset:
    """What a preset decides. The values here are shadergen's own rules."""

    target_env = "vulkan1.1"
    python_values = False  # YAML is read as by PyYAML, names are spelled by `str`, -D gives text
    script_syntax = False  # any `$name` line is a statement, and only ${...} is a placeholder
    warnings_fail = False
    flat_headers = False  # a bare file name finds a header, and params can make variants of one
    refuses_near_misses = True  # such as a misspelled axis, or {{ NAME }}
    reads_stage = True  # from the parameter STAGE

    variables: Mapping[str, Any] = {}
    added_names: tuple[str, ...] = ()  # what `complete` adds to them

    # The template of the spv.cpp that `gen-vulkan-spv` writes; empty if there is no such output.
    spv_template = ""

    def __init__(self, switches: DropIn) -> None:
        self.switches = switches

    def complete(self, values: dict[str, Any], shared: Mapping[str, Any], params_file: str) -> None:
        """Add the variables that depend on a variant, or that start anew for each."""

    def source(self, text: str) -> str:
        """A file's text as the line dialect is to read it."""
        return text

    def explain_failure(self, path: str, text: str, settings: Settings) -> Diagnostic | None:
        """One error to give for a failed build in place of all, if this template shows why."""
        return None

    def spv_fields(self, shader: Shader) -> str:
        """The end of a shader's row in spv.cpp, for the fields that `spv_template` declares."""
        return ""

    def check_spv(self, registry: ShaderTable, report: Report) -> None:
        """Report what the runtime that links spv.cpp cannot take."""


def load_preset(name: str, switches: DropIn | None = None) -> Preset:
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    preset: Preset = getattr(module, PRESETS[name])(switches or DropIn())
    return preset
