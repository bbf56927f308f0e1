"""What an output format is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from shadergen.emit.embed import Embedding
from shadergen.emit.pieces import Content, DeferredPiece, Layout, Piece, as_piece
from shadergen.inputs.project import Project
from shadergen.model.units import Catalog, Unit
from shadergen.storage import digest


class Emission:
    def __init__(
        self,
        project: Project,
        units: Sequence[Unit],
        catalog: Catalog,
        layouts: Mapping[str, Layout],
        spirv: Callable[[str], bytes],
    ) -> None:
        """`spirv` gives a shader's code by its name.

        `layouts` has the pieces of each file that is still as the last build left it.
        """
        self.settings, self.preset = project.settings, project.preset
        self.language, self.target, self.names = project.language, project.target, project.names
        self.catalog = catalog
        self._layouts = layouts
        # By name, so that the output does not depend on the order of the params.
        self.units = sorted((unit for unit in units if unit.codes), key=_order)
        self.shaders = sorted(code.shader for unit in self.units for code in unit.codes)
        self.embedding = Embedding(self.units, spirv, self.settings.compress, self.target)
        # All that the tables show, which an edit of a template's body leaves as it is.
        self.surface = (
            [unit.surface for unit in self.units],
            catalog.table,
            catalog.tuned,
            catalog.cases,
        )

    def piece(self, file: str, key: str, make: Callable[[], bytes]) -> Piece | DeferredPiece:
        if place := self._layouts.get(file, {}).get(key):
            offset, size = place
            return Piece(key, size, None, offset)
        return DeferredPiece(key, make)

    def cached(self, file: str, depends_on: object, make: Callable[[], bytes]) -> Content:
        """The start or the whole of a file, made only if what it depends on has changed."""
        return [as_piece(self.piece(file, digest(repr(depends_on)), make))]

    def shards(self) -> list[list[Unit]]:
        """By name, so that a template keeps its shard whatever happens to the others."""
        shards: list[list[Unit]] = [[] for _ in range(self.settings.cpp_shards)]
        for unit in self.units if shards else ():
            shards[int(digest(unit.source.template.name), 16) % len(shards)].append(unit)
        return shards


def _order(unit: Unit) -> tuple[str, str]:
    return unit.source.template.name, unit.codes[0].shader
