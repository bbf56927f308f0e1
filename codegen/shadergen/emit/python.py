"""The Python package and manifest.json, which describe a shader in the same words."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from shadergen import portable
from shadergen.emit.embed import Embedded
from shadergen.emit.text import render
from shadergen.model.registry import Registry
from shadergen.model.shaders import Shader
from shadergen.model.variants import STAGES
from shadergen.portable.registry import DATA_FILE, FORMAT
from shadergen.storage import Content

MANIFEST_FORMAT = 1
_dumps = json.JSONEncoder(separators=(",", ":")).encode


def python_files(registry: Registry, embedded: Embedded) -> dict[str, Content]:
    records = {name: _dumps(_record(shader)) for name, shader in registry.shaders.items()}
    modules = sorted(Path(portable.__file__).parent.glob("[a-z]*.py"))
    return {
        # Under _core, so that no module hides the package's `registry`.
        **{f"{registry.name}/_core/{path.name}": [path.read_bytes()] for path in modules},
        f"{registry.name}/_core/__init__.py": [],
        f"{registry.name}/__init__.py": render("package.py"),
        f"{registry.name}/{DATA_FILE}": _data(registry, records, embedded),
        "manifest.json": _manifest(registry, records),
    }


def _record(shader: Shader) -> dict[str, Any]:
    comment = shader.rendered.comment
    return {
        "name": shader.name,
        "template": shader.variant.template.name,
        "stage": STAGES[shader.rendered.job.flags.stage],
        "digest": shader.digest,
        "size": len(shader.spirv),
        "params": shader.params,
        "axes": shader.variant.axes,
        "metadata": comment.metadata,
        "tile_size": comment.tile_size or (1, 1, 1),
        "weight_storage": comment.weight_storage,
        "bias_storage": comment.bias_storage,
    }


def _sections(registry: Registry) -> dict[str, Any]:
    return {
        "ops": {name: op.to_json() for name, op in registry.ops.items()},
        "profiles": {
            name: {**vars(profile), "features": sorted(profile.features)}
            for name, profile in registry.profiles.items()
        },
        "coverage": registry.coverage,
    }


def _tuned(registry: Registry) -> list[list[str]]:
    return [[entry.op, entry.device, entry.key, entry.shader] for entry in registry.tuned]


def _data(registry: Registry, records: dict[str, str], embedded: Embedded) -> Content:
    places: dict[object, tuple[int, int]] = {}
    parts: list[bytes] = []
    size = 0

    def put(data: bytes, key: object = None) -> tuple[int, int]:
        nonlocal size
        key = key or data
        if key not in places:
            places[key] = (size, len(data))
            parts.append(data)
            size += len(data)
        return places[key]

    index = {
        "format": FORMAT,
        "compressed": embedded.compressed,
        "table": registry.table,
        "tuned": _tuned(registry),
        "shaders": {
            name: [
                *put(records[name].encode()),
                *put(shader.interface_json.encode()),
                *embedded.places[shader.digest],
            ]
            for name, shader in registry.shaders.items()
        },
        "chunks": [put(chunk.data, chunk.symbol) for chunk in embedded.chunks],
        **{name: put(_dumps(section).encode()) for name, section in _sections(registry).items()},
    }
    return [_dumps({**index, "size": size}).encode(), b"\n", *parts]


def _manifest(registry: Registry, records: dict[str, str]) -> Content:
    """One line for each shader, which keeps a diff of two manifests readable."""
    head = {
        "format": MANIFEST_FORMAT,
        "name": registry.name,
        "table": registry.table,
        "tuned": _tuned(registry),
        **_sections(registry),
    }
    lines = [f" {_dumps(key)}: {_dumps(value)}," for key, value in head.items()]
    shaders = ",\n".join(
        f'  "{name}": {records[name][:-1]},"interface":{shader.interface_json}}}'
        for name, shader in registry.shaders.items()
    )
    return ["\n".join(["{", *lines, ' "shaders": {', shaders, " }", "}", ""]).encode()]
