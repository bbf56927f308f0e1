"""What an output format is given."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from shadergen.emit.embed import Embedding
from shadergen.emit.pieces import Content, DeferredPiece, Layout, Piece, as_piece
from shadergen.emit.spreading import UnitPart, spread
from shadergen.inputs.project import Project
from shadergen.model.shaders import Shader, decode_shaders
from shadergen.model.units import SHADERS, VARIANTS, Catalog, Unit
from shadergen.storage import digest


class Emission:
    def __init__(
        self,
        project: Project,
        units: Sequence[Unit],
        catalog: Catalog,
        layouts: Mapping[str, Layout],
        spirv: Callable[[str], bytes],
        extensions: Mapping[str, bool],
    ) -> None:
        """`spirv` gives a shader's code by its name.

        `layouts` has the pieces of each file that is still as the last build left it. `extensions`
        tells of each optional one whether the compiler has it.
        """
        self.settings, self.preset = project.settings, project.preset
        self.languages, self.target, self.names = project.languages, project.target, project.names
        self.catalog = catalog
        self._layouts, self._all_units = layouts, units
        prefix = f"#define {self.settings.name.upper()}_HAS_"
        self.has_macros = [f"{prefix}{name} {int(has)}" for name, has in extensions.items()]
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
            catalog.programs,
            catalog.dropped,
        )

    def piece(self, file: str, key: str, make: Callable[[], bytes]) -> Piece | DeferredPiece:
        if place := self._layouts.get(file, {}).get(key):
            offset, size = place
            return Piece(key, size, None, offset)
        return DeferredPiece(key, make)

    def cached(self, file: str, depends_on: object, make: Callable[[], bytes]) -> Content:
        """The start or the whole of a file, made only if what it depends on has changed."""
        return [as_piece(self.piece(file, digest(repr(depends_on)), make))]

    @cached_property
    def dropped(self) -> list[str]:
        """The shaders that `--only`, `--used` or a lacking extension left out."""
        listed = (
            name for unit in self._all_units for name, _ in json.loads(unit.section(VARIANTS))
        )
        return sorted(set(listed) - set(self.shaders))

    @cached_property
    def unused(self) -> list[Shader]:
        """Those that `--used` has dropped."""
        return decode_shaders(self.catalog.dropped.get("shaders", "[]"))

    def with_names(self, names: Collection[str]) -> dict[str, Shader]:
        """Decoding takes time, so only the units that have one are read."""
        units = (u for u in self.units if any(code.shader in names for code in u.codes))
        found = (each for unit in units for each in decode_shaders(unit.section(SHADERS)))
        return {each.name: each for each in found if not each.is_dropped}

    @cached_property
    def shards(self) -> list[list[UnitPart]]:
        return spread(self.units, self.settings.cpp_shards)

    @property
    def whole(self) -> list[UnitPart]:
        """What a file has that is not sharded."""
        return [UnitPart(unit, unit.codes) for unit in self.units]


def _order(unit: Unit) -> tuple[str, str]:
    return unit.source.template.name, unit.codes[0].shader
