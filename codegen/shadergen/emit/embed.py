"""Lays the SPIR-V out for embedding: each distinct module once, in chunks of one template each."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from shadergen.diagnostics import fault, some
from shadergen.languages.targets import Target
from shadergen.model.settings import Settings
from shadergen.model.units import ShaderCode, Unit
from shadergen.storage import digest

# Variants of one template are nearly the same, so they compress far better together. The bounds
# are what one first use has to decode.
_MOST_IN_A_CHUNK = 32
_MOST_BYTES_IN_A_CHUNK = 1 << 20


class CodeChunk(NamedTuple):
    key: str  # a digest of its modules
    modules: list[ShaderCode]
    template: str

    @property
    def raw_size(self) -> int:
        return sum(module.size for module in self.modules)


class ChunkSlice(NamedTuple):
    chunk: int
    offset: int
    size: int


def _groups(modules: Iterable[ShaderCode]) -> Iterator[list[ShaderCode]]:
    group: list[ShaderCode] = []
    size = 0
    for module in modules:
        size += module.size
        if group and (len(group) == _MOST_IN_A_CHUNK or size > _MOST_BYTES_IN_A_CHUNK):
            yield group
            group, size = [], module.size
        group.append(module)
    if group:
        yield group


class Embedding:
    def __init__(
        self, units: Sequence[Unit], spirv: Callable[[str], bytes], packed: bool, target: Target
    ) -> None:
        self._target = target
        self.spirv = spirv
        self.compressed = packed
        self.by_words = packed and not target.is_text  # else zlib alone compresses
        self.chunks: list[CodeChunk] = []
        self.places: dict[str, ChunkSlice] = {}  # by the digest of the SPIR-V
        self._owned: dict[str, list[CodeChunk]] = {}
        self._packed: dict[str, bytes] = {}
        for unit in units:
            first = len(self.chunks)
            new = {c.digest: c for c in unit.codes if c.digest not in self.places}
            for group in _groups(new.values()):
                self._add(group, unit.source.template.name)
            self._owned[unit.surface] = self.chunks[first:]

    def _add(self, modules: list[ShaderCode], template: str) -> None:
        offset = 0
        for module in modules:
            self.places[module.digest] = ChunkSlice(len(self.chunks), offset, module.size)
            offset += module.size
        key = digest("".join(module.digest for module in modules))
        self.chunks.append(CodeChunk(key, modules, template))

    def chunks_of(self, unit: Unit) -> list[CodeChunk]:
        """They lack the modules that an earlier unit has too."""
        return self._owned[unit.surface]

    def data(self, chunk: CodeChunk) -> bytes:
        """As it is stored."""
        if chunk.key in self._packed:
            return self._packed[chunk.key]
        modules = [self.spirv(module.shader) for module in chunk.modules]
        if not self.compressed:
            return b"".join(modules)
        if self.by_words:
            from shadergen.emit.compress import compress

            self._packed[chunk.key] = compress(modules)
        else:
            self._packed[chunk.key] = zlib.compress(b"".join(modules), 6)
        return self._packed[chunk.key]

    def check_budget(self, sizes: Mapping[str, int], settings: Settings) -> None:
        """`sizes` has the stored size of each chunk, by its key."""
        shares: Counter[str] = Counter()
        for chunk in self.chunks:
            shares[chunk.template] += sizes[chunk.key]
        if settings.size_budget is not None and shares.total() > settings.size_budget:
            largest = some(f"{name} ({size:,})" for name, size in shares.most_common())
            flags = "--compress" if self._target.is_text else "--compress, -O size"
            raise fault(
                f"the embedded {self._target.name} has {shares.total():,} bytes, "
                f"over the size budget of {settings.size_budget:,}",
                settings.where("size_budget") or settings.where("size-budget"),
                f"the largest templates are {largest}; {flags} and --only save space",
            )
