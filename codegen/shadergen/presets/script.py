"""What PyTorch's gen_vulkan_spv.py and ExecuTorch's, which grew out of it, have in common."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from shadergen.diagnostics import Diagnostic, Location, Report, display
from shadergen.model.dtypes import DTYPES, dtype
from shadergen.model.settings import Settings
from shadergen.presets import Preset

if TYPE_CHECKING:
    from shadergen.model.shaders import ShaderTable

GET_POS = MappingProxyType({3: lambda pos: pos, 2: lambda pos: f"{pos}.xy"})
_DISPATCH_KEYS = ("catchall", "adreno", "mali", "override")


def opaque_types(stem: str, names: Iterable[str] = DTYPES) -> Mapping[int, Mapping[str, str]]:
    """Dimensions → dtype → a type such as iimage3D."""
    return MappingProxyType(
        {n: MappingProxyType({t: f"{dtype(t).prefix}{stem}{n}D" for t in names}) for n in (2, 3)}
    )


class ScriptPreset(Preset):
    python_values = script_syntax = warnings_fail = flat_headers = True
    refuses_near_misses = reads_stage = False

    def explain_failure(self, path: str, text: str, settings: Settings) -> Diagnostic | None:
        before, found, _ = text.partition("#define PRECISION $precision")
        if not found:
            return None
        folders = shlex.join(map(display, settings.sources))
        return Diagnostic(
            "these shaders are written as in PyTorch 2.0 and 2.1, which no preset reads",
            Location(path, before.count("\n") + 1),
            f"run `shadergen build {folders} --target-env vulkan1.0`",
        )

    def check_spv(self, registry: ShaderTable, report: Report) -> None:
        for op, keys in registry.table.items():
            for key in (key for key in keys if key not in _DISPATCH_KEYS):
                registrations = registry.shaders[keys[key]].registrations
                where = next(each.where for each in registrations if each.op == op)
                # A fork may have more enumerators, but each is an identifier.
                tell = report.warn if re.fullmatch(r"[a-z]\w*", key) else report.error
                hint = f"it has {', '.join(_DISPATCH_KEYS)}"
                tell(f"the runtime's DispatchKey has no '{key}'", where, hint)
