"""The spv.cpp that ExecuTorch's and PyTorch's runtimes link."""

from __future__ import annotations

import re
from typing import NamedTuple

from shadergen.diagnostics import Location, Report
from shadergen.emit.embed import Embedded
from shadergen.emit.text import quote, render
from shadergen.model.registry import Registry
from shadergen.model.shaders import Shader
from shadergen.storage import Content

# In the order of the arguments of ExecuTorch's ShaderInfo.
_FLAGS = (
    {"shaderInt16"},
    {"storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess", "storagePushConstant16"},
    {"storageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess", "storagePushConstant8"},
    {"shaderIntegerDotProduct"},
    {"shaderInt64"},
    {"shaderFloat64"},
)
_KEYS = ("catchall", "adreno", "mali", "override")
_STORAGE_TYPES = ("TEXTURE_2D", "TEXTURE_3D", "BUFFER", "UNKNOWN")


class Dispatch(NamedTuple):
    op: str
    key: str
    shader: str


def spv_cpp(registry: Registry, embedded: Embedded, preset: str, report: Report) -> Content:
    layouts: dict[tuple[str, ...], int] = {}
    rows = []
    for shader in registry.shaders.values():
        declared = {(b.set, b.binding): b.type.upper() for b in shader.interface.bindings}
        layout = tuple(declared.values())
        symbol = embedded.chunks[embedded.places[shader.digest].chunk].symbol
        tile = ", ".join(map(str, shader.rendered.comment.tile_size or ()))
        extra = _pytorch(shader, report) if preset == "pytorch" else _executorch(shader)
        rows.append(
            f"{quote(shader.name)}, {symbol}, {len(shader.spirv)}, "
            f"kLayout{layouts.setdefault(layout, len(layouts))}, {len(layout)}, {{{tile}}}, {extra}"
        )
    return render(
        "spv.cpp",
        embedded.chunks,
        preset=preset,
        layouts=layouts,
        rows=rows,
        dispatches=_dispatches(registry, report),
    )


def _executorch(shader: Shader) -> str:
    needed = shader.interface.required_features
    flags = ", ".join("false" if names.isdisjoint(needed) else "true" for names in _FLAGS)
    return f"{{{flags}}}, {shader.rendered.subgroup_size}"


def _pytorch(shader: Shader, report: Report) -> str:
    comment = shader.rendered.comment
    kinds = [kind or "UNKNOWN" for kind in (comment.weight_storage, comment.bias_storage)]
    for kind in (kind for kind in kinds if kind not in _STORAGE_TYPES):
        hint = f"PyTorch knows {', '.join(_STORAGE_TYPES)}"
        report.error(f"unknown storage type '{kind}'", Location(shader.variant.template.path), hint)
    return ", ".join(f"api::StorageType::{kind}" for kind in kinds)


def _dispatches(registry: Registry, report: Report) -> list[Dispatch]:
    rows = [Dispatch(op, *item) for op, keys in registry.table.items() for item in keys.items()]
    for op, key, shader in (row for row in rows if row.key not in _KEYS):
        where = next(r.where for r in registry.shaders[shader].rendered.registrations if r.op == op)
        # A fork may have more enumerators, but each is an identifier.
        tell = report.warn if re.fullmatch(r"[a-z]\w*", key) else report.error
        tell(f"the runtime's DispatchKey has no '{key}'", where, f"it has {', '.join(_KEYS)}")
    return rows
