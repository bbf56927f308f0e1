"""Lays the SPIR-V out for embedding: each distinct module once, in chunks, over shards."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from shadergen.diagnostics import Report, some
from shadergen.model.registry import Registry
from shadergen.model.settings import Settings
from shadergen.storage import digest

# Variants of one template are nearly the same, so they compress far better together. The bound
# is what one first use has to decode.
_GROUP_SIZE = 32


class Chunk(NamedTuple):
    # Named after the content, so that objects of two different builds fail to link.
    symbol: str
    data: bytes
    raw_size: int
    template: str
    shard: int


class Place(NamedTuple):
    chunk: int
    offset: int
    size: int


class Embedded(NamedTuple):
    chunks: list[Chunk]
    places: dict[str, Place]  # by the digest of the SPIR-V
    compressed: bool
    shards: int


def embed(registry: Registry, compress: bool, shards: int) -> Embedded:
    families: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    owners: dict[str, str] = {}
    for shader in registry.shaders.values():
        template = owners.setdefault(shader.digest, shader.variant.template.name)
        families[template][shader.digest] = shader.spirv

    chunks: list[Chunk] = []
    places: dict[str, Place] = {}
    step = _GROUP_SIZE if compress else 1
    for template, modules in families.items():
        # By name, so that a template keeps its shard whatever happens to the others.
        shard = int(digest(template), 16) % shards if shards else 0
        digests = list(modules)
        for group in (digests[start : start + step] for start in range(0, len(digests), step)):
            offset = 0
            for each in group:
                places[each] = Place(len(chunks), offset, len(modules[each]))
                offset += len(modules[each])
            data, name = b"".join([modules[each] for each in group]), group[0]
            if compress:
                data = _deflate(data)
                name = digest(data)
            chunks.append(Chunk(f"spirv_{name[:20]}", data, offset, template, shard))
    return Embedded(chunks, places, compress, shards)


@lru_cache(maxsize=512)
def _deflate(data: bytes) -> bytes:
    return zlib.compress(data, 6)


def check_budget(embedded: Embedded, settings: Settings, report: Report) -> None:
    sizes: Counter[str] = Counter()
    for chunk in embedded.chunks:
        sizes[chunk.template] += len(chunk.data)
    if settings.size_budget is not None and sizes.total() > settings.size_budget:
        largest = some(f"{name} ({size:,})" for name, size in sizes.most_common())
        report.error(
            f"the embedded SPIR-V has {sizes.total():,} bytes, "
            f"over the size budget of {settings.size_budget:,}",
            settings.where("size_budget") or settings.where("size-budget"),
            f"the largest templates are {largest}; --compress, -O size and --only save space",
        )
