"""The end of a build that has something to write: gather its files, then check or write them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from shadergen import emit
from shadergen.diagnostics import Report
from shadergen.emit import pieces
from shadergen.emit.emission import Emission
from shadergen.emit.folder import Folder
from shadergen.emit.writer import Outputs, Writer
from shadergen.inputs.project import Project
from shadergen.model.names import OWNED_LIST
from shadergen.model.units import Catalog, Unit, Written


class Delivery:
    def __init__(
        self, project: Project, folder: Folder, before: Written, intact: Collection[str]
    ) -> None:
        """`intact` names the files of `before` that may be used as they are."""
        self._project = project
        self._folder = folder
        self._before = before
        self._intact = intact
        self._writer = Writer(project.settings, folder, before.listing, intact)

    def gather(
        self, units: Sequence[Unit], catalog: Catalog, made: Mapping[str, tuple[bytes, bytes]]
    ) -> Outputs:
        """`made` has the source and SPIR-V of the new shaders. The others' are in the folder."""
        settings, names = self._project.settings, self._project.names

        def spirv(shader: str) -> bytes:
            if shader in made:
                return made[shader][1]
            return (self._folder.path / names.code(shader)).read_bytes()

        layouts = {n: each for n, each in self._before.layouts.items() if n in self._intact}
        preset, reusable = self._project.preset, pieces.Pieces(layouts)
        language = self._project.language
        contents = emit.files(Emission(settings, language, preset, units, catalog, reusable, spirv))
        digests = {}
        for shader, (source, code) in sorted(made.items()):
            contents[names.source(shader)] = [source]
            contents[names.code(shader)] = [code]
        for each in (each for unit in units for each in unit.codes):
            digests[names.source(each.shader)] = each.source_digest
            digests[names.code(each.shader)] = each.digest
        outputs = Outputs(contents, digests)
        if settings.depfile:
            from shadergen.builder.depfile import check_place

            check_place(
                settings.depfile, (settings.output / n for n in (*outputs.names, OWNED_LIST))
            )
        return outputs

    def tidy(self) -> None:
        self._writer.let_go()

    def check(self, outputs: Outputs) -> None:
        self._writer.require_current(outputs)

    def write(
        self, outputs: Outputs, others: Mapping[str, bytes], report: Report
    ) -> tuple[tuple[str, ...], Written]:
        """Gives the names that were written or removed, and what to remember of the folder."""
        changed, listing = self._writer.write(outputs, others)
        report.add(*self._writer.notes)
        known = self._before.signatures
        signatures = {name: known[name] for name in outputs.digests if name in self._intact}
        layouts = {name: each for name, each in self._writer.layouts.items() if each}
        signatures.update(self._folder.signatures([*outputs.contents, OWNED_LIST]))
        return changed, Written(listing, signatures, layouts)
