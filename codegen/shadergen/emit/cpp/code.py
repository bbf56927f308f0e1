"""The SPIR-V as C++, apart from the tables, so that an edit of a body changes nothing else.

Each template has an array of `Code`, one for each of its shaders. The array is named after what the
tables say of those shaders, so objects of two builds that do not fit together fail to link.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from shadergen.emit.embed import CodeChunk, Embedding
from shadergen.emit.emission import Emission
from shadergen.emit.pieces import Content
from shadergen.emit.spreading import UnitPart
from shadergen.emit.text import byte_array
from shadergen.model.units import Unit
from shadergen.storage import digest

_PLAIN = """\
struct Code {
  const unsigned char* data;
  unsigned size;
};
"""
_COMPRESSED = """\
struct Chunk {
  const unsigned char* data;
  unsigned size, raw_size;
  std::atomic<const unsigned char*> decoded;
};

struct Code {
  Chunk* chunk;
  unsigned offset, size;
};
"""


def types(compressed: bool) -> str:
    return _COMPRESSED if compressed else _PLAIN


def array_name(unit: Unit) -> str:
    return f"codes_{unit.surface[:20]}"


def declarations(units: Iterable[Unit]) -> list[str]:
    return [f"extern const Code {array_name(unit)}[{len(unit.codes)}];" for unit in units]


def definitions(
    emission: Emission, parts: Iterable[UnitPart], file: str, namespace: str
) -> Content:
    """The code of these parts, for a file that has declared the `types`."""
    embedding = emission.embedding
    content: Content = [" ".join(["\nnamespace", *filter(None, [namespace]), "{\n"]).encode()]
    for part in parts:
        chunks = list(_chunks_of(part, embedding))
        for chunk in chunks:
            content.append(emission.piece(file, chunk.key, partial(_chunk, chunk, embedding)))
        if part.codes[0] == part.unit.codes[0]:
            content.append(_array(part.unit, chunks, embedding))
    return [*content, b"\n}  // namespace\n"]


def _chunks_of(part: UnitPart, embedding: Embedding) -> Iterator[CodeChunk]:
    """A compressed chunk goes with its first module. Any other can be divided."""
    codes = set(part.codes)
    for chunk in embedding.chunks_of(part.unit):
        modules = [each for each in chunk.modules if each in codes]
        if len(modules) == len(chunk.modules) or (
            embedding.compressed and chunk.modules[0] in codes
        ):
            yield chunk
        elif modules and not embedding.compressed:
            yield chunk._replace(
                key=digest(f"{chunk.key} {modules[0].digest} {len(modules)}"), modules=modules
            )


def _module_name(spirv_digest: str) -> str:
    return f"spirv_{spirv_digest[:20]}"


def _chunk_name(chunk: CodeChunk) -> str:
    return f"chunk_{chunk.key[:20]}"


def _chunk(chunk: CodeChunk, embedding: Embedding) -> bytes:
    if not embedding.compressed:
        modules = ((_module_name(each.digest), each.shader) for each in chunk.modules)
        return b"".join(byte_array(name, embedding.spirv(shader)) for name, shader in modules)
    data = embedding.data(chunk)
    name = _module_name(digest(data))
    fields = f"{name}, {len(data)}, {chunk.raw_size}, {{nullptr}}"
    return byte_array(name, data) + f"Chunk {_chunk_name(chunk)}{{{fields}}};\n".encode()


def _array(unit: Unit, defined: Iterable[CodeChunk], embedding: Embedding) -> bytes:
    """A module that another template or another shard has is only declared here."""
    own = {module.digest for chunk in defined for module in chunk.modules}
    borrowed, rows = {}, []
    for code in unit.codes:
        place = embedding.places[code.digest]
        chunk = embedding.chunks[place.chunk]
        if embedding.compressed:
            name = _chunk_name(chunk)
            declaration, row = f"extern Chunk {name};", f"&{name}, {place.offset}"
        else:
            name = row = _module_name(code.digest)
            declaration = f"extern const unsigned char {name}[];"
        if code.digest not in own:
            borrowed[name] = declaration
        rows.append(f"    {{{row}, {code.size}}},")
    head = f"extern const Code {array_name(unit)}[{len(rows)}] = {{"
    return "\n".join([*borrowed.values(), head, *rows, "};\n"]).encode()
