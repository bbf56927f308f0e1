"""The C++ registry: its headers, its tables and its shards."""

from __future__ import annotations

from typing import Any

from shadergen.emit.cpp_constants import constants_header
from shadergen.emit.cpp_ops import ops_header
from shadergen.emit.cpp_tables import Tables
from shadergen.emit.embed import Embedded
from shadergen.emit.text import render
from shadergen.model import features
from shadergen.model.identifiers import possible_macros
from shadergen.model.registry import Registry
from shadergen.portable import device
from shadergen.storage import Content, digest


def cpp_files(registry: Registry, embedded: Embedded) -> dict[str, Content]:
    name = registry.name
    namespace: dict[str, Any] = {"name": name, "shielded": possible_macros([name])}
    common = {**namespace, "names_digest": digest(" ".join(registry.shaders))[:15]}
    tables = Tables(registry, embedded)
    files = {
        f"{name}.h": render("registry.h", shaders=registry.shaders, **common),
        f"{name}_constants.h": constants_header(registry),
        f"{name}_ops.h": ops_header(registry),
        f"{name}_vulkan.h": render("vulkan.h", features=features, device=device, **namespace),
        f"{name}.cpp": render(
            "registry.cpp",
            chunks=() if embedded.shards else embedded.chunks,
            embedded=embedded,
            tables=tables,
            **common,
        ),
    }
    for shard in range(embedded.shards):
        chunks = [chunk for chunk in embedded.chunks if chunk.shard == shard]
        files[f"{name}_spirv_{shard}.cpp"] = render("shard.cpp", chunks, "extern ", **namespace)
    return files
