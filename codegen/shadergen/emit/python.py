"""The Python package and the manifest, which describe a shader in the same words."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from shadergen import registry
from shadergen.emit.emission import Emission
from shadergen.emit.pieces import Content, as_piece
from shadergen.emit.text import render
from shadergen.languages.targets import WGSL
from shadergen.model.names import CORE_FOLDER, MANIFEST, Names
from shadergen.model.shaders import Shader, parse_interface
from shadergen.model.units import Catalog, ShaderCode
from shadergen.presets import Preset
from shadergen.registry.registry import BY_WORDS, DATA_FILE, FORMAT, ShaderInfo

SECTION = "python"
MANIFEST_FORMAT = 1
_to_text = json.JSONEncoder(separators=(",", ":")).encode


class _ShaderJson(NamedTuple):
    """A shader, with two JSON objects."""

    code: ShaderCode
    record: bytes
    interface: bytes


def _to_json(value: Any) -> bytes:
    return _to_text(value).encode()


def section(shaders: Sequence[Shader], preset: Preset) -> bytes:
    """Two lines for each shader: its record and its interface."""
    pairs = ((_to_text(_record(shader)), shader.interface_json) for shader in shaders)
    return "\n".join(line for pair in pairs for line in pair).encode()


def _record(shader: Shader) -> dict[str, Any]:
    return {
        "name": shader.name,
        "template": shader.template,
        "stage": shader.stage,
        "digest": shader.digest,
        "size": shader.size,
        "params": shader.params,
        "axes": shader.axes,
        "metadata": shader.metadata,
        "tile_size": shader.tile_size or (1, 1, 1),
        "weight_storage": shader.weight_storage,
        "bias_storage": shader.bias_storage,
        "subgroup_size": shader.subgroup_size,
        "language": shader.language,
        "layout": shader.layout,
        "entry_points": shader.interface.entry_points,
        **({"source": Names(code_ending=WGSL.ending).code(shader.name)} if shader.is_text else {}),
    }


def _described(emission: Emission) -> list[_ShaderJson]:
    shaders: list[_ShaderJson] = []
    for unit in emission.units:
        lines = unit.section(SECTION).split(b"\n")
        shaders += map(_ShaderJson, unit.codes, lines[::2], lines[1::2])
    return sorted(shaders, key=lambda shader: shader.code.shader)


def shader_infos(emission: Emission) -> dict[str, ShaderInfo]:
    """As the generated package will have them."""
    return {
        code.shader: ShaderInfo(
            json.loads(record),
            parse_interface(interface.decode()),
            partial(emission.embedding.spirv, code.shader),
        )
        for code, record, interface in _described(emission)
    }


def files(emission: Emission) -> dict[str, Content]:
    shaders, path, embedding = _described(emission), emission.names.in_package, emission.embedding
    if not emission.settings.emits("python"):
        chunks = embedding.chunks if emission.settings.size_budget is not None else ()
        if sizes := {chunk.key: len(embedding.data(chunk)) for chunk in chunks}:
            embedding.check_budget(sizes, emission.settings)
        return {MANIFEST: _manifest(emission, shaders)}
    modules = sorted(Path(registry.__file__).parent.glob("[a-z]*.py"))
    start = path("__init__.py")
    return {
        **{path(f"{CORE_FOLDER}/{module.name}"): [module.read_bytes()] for module in modules},
        path(f"{CORE_FOLDER}/__init__.py"): [],
        start: emission.cached(start, None, partial(render, "package.py")),
        path(DATA_FILE): _data(emission, shaders),
        MANIFEST: _manifest(emission, shaders),
    }


def _parts(catalog: Catalog) -> dict[str, Any]:
    """What a plain look-up does not need."""
    return {
        "ops": catalog.ops,
        "profiles": catalog.profiles,
        "coverage": catalog.coverage,
        "cases": catalog.cases,
        **({"programs": catalog.programs} if catalog.programs else {}),
    }


def _data(emission: Emission, shaders: list[_ShaderJson]) -> Content:
    embedding, catalog = emission.embedding, emission.catalog
    file = emission.names.in_package(DATA_FILE)
    chunks = [
        as_piece(emission.piece(file, chunk.key, partial(embedding.data, chunk)))
        for chunk in embedding.chunks
    ]
    embedding.check_budget({piece.key: piece.size for piece in chunks}, emission.settings)
    size, chunk_places = 0, []
    for piece in chunks:
        chunk_places.append((size, piece.size))
        size += piece.size
    texts: dict[bytes, tuple[int, int]] = {}

    def put(text: bytes) -> tuple[int, int]:
        nonlocal size
        if text not in texts:
            texts[text] = (size, len(text))
            size += len(text)
        return texts[text]

    index = {
        "format": FORMAT,
        "compressed": BY_WORDS if embedding.by_words else embedding.compressed,
        "table": catalog.table,
        "tuned": catalog.tuned,
        "features": catalog.features,
        "shaders": {
            code.shader: [*put(record), *put(interface), *embedding.places[code.digest]]
            for code, record, interface in shaders
        },
        "chunks": chunk_places,
        **{name: put(_to_json(part)) for name, part in _parts(catalog).items()},
    }
    if emission.unused:
        index["whole_table"] = catalog.dropped["table"]
        index["dropped"] = {
            each.name: [*put(_to_json(_record(each))), *put(each.interface_json.encode())]
            for each in emission.unused
        }
    return [_to_json({**index, "size": size}) + b"\n", *chunks, b"".join(texts)]


def _manifest(emission: Emission, shaders: list[_ShaderJson]) -> Content:
    """One line for each shader, which keeps a diff of two manifests readable."""
    catalog, first = emission.catalog, emission.languages[0]
    head = {
        "format": MANIFEST_FORMAT,
        "name": emission.settings.name,
        "language": first.name,
        **({} if emission.target is first.targets[0] else {"target": emission.target.key}),
        "table": catalog.table,
        "tuned": catalog.tuned,
        **_parts(catalog),
    }
    lines = [f" {_to_text(key)}: {_to_text(value)}," for key, value in head.items()]
    entries = b",\n".join(
        b'  "%b": %b' % (code.shader.encode(), _with_member(record, b"interface", interface))
        for code, record, interface in shaders
    )
    return ["\n".join(["{", *lines, ' "shaders": {', ""]).encode(), entries, b"\n }\n}\n"]


def _with_member(json_object: bytes, key: bytes, json_value: bytes) -> bytes:
    """Works on the text: parsing every shader's record would slow each edit down."""
    return b'%b,"%b":%b}' % (json_object.removesuffix(b"}"), key, json_value)
