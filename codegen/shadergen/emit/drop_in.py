"""The spv.cpp that ExecuTorch's and PyTorch's runtimes link."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial

from shadergen.emit.cpp import code
from shadergen.emit.emission import Emission
from shadergen.emit.pieces import Content
from shadergen.emit.text import quote, render
from shadergen.model.shaders import Shader
from shadergen.presets import Preset

SECTION = "drop_in"


def section(shaders: Sequence[Shader], preset: Preset) -> bytes:
    """For each shader, the types of its descriptors and the end of its row."""
    rows = []
    for shader in shaders:
        declared = {(b.set, b.binding): b.type.upper() for b in shader.interface.bindings}
        tile = ", ".join(map(str, shader.tile_size or ()))
        rows.append((list(declared.values()), f"{{{tile}}}, {preset.spv_fields(shader)}"))
    return json.dumps(rows).encode()


def files(emission: Emission) -> dict[str, Content]:
    sizes = {chunk.key: chunk.raw_size for chunk in emission.embedding.chunks}
    emission.embedding.check_budget(sizes, emission.settings)
    file = emission.names.cpp
    tables = emission.cached(file, emission.surface, partial(_tables, emission))
    return {file: tables + code.definitions(emission, emission.whole, file, namespace="")}


def _tables(emission: Emission) -> bytes:
    layouts: dict[tuple[str, ...], int] = {}
    rows = {}
    for unit in emission.units:
        for index, (types, rest) in enumerate(json.loads(unit.section(SECTION))):
            name = unit.codes[index].shader
            layout = layouts.setdefault(tuple(types), len(layouts))
            start = f"{quote(name)}, {code.array_name(unit)} + {index}"
            rows[name] = f"{start}, kLayout{layout}, {len(types)}, {rest}"
    table = emission.catalog.table
    return render(
        emission.preset.spv_template,
        types=code.types(compressed=False),
        declarations=code.declarations(emission.units),
        layouts=layouts,
        rows=[rows[name] for name in emission.shaders],
        dispatches=[(op, key, table[op][key]) for op in table for key in table[op]],
    )
