"""The usual ending of a build: an output folder, and a record of it in the cache."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from shadergen.builder.ending import Build, Contents, Ending
from shadergen.builder.record import BuildRecord, Context, load_record
from shadergen.emit.folder import Folder
from shadergen.model.names import OWNED_LIST
from shadergen.model.units import Reads, Written
from shadergen.storage import known_signature, read_or_none
from shadergen.store.keys import record_key

if TYPE_CHECKING:
    from shadergen.emit.writer import Outputs


class OutputFolder(Ending):
    links = True
    _folder: Folder | None = None

    def begin(self, build: Build, context: Context) -> BuildRecord:
        project, store = build.project, build.store
        self._folder = Folder(project.settings.output, build.listener.say)
        if store.writable:
            with suppress(OSError):  # a folder that is not there has nothing to reuse
                self._folder.lock()
        self.stored = load_record(project.settings)
        self.last = BuildRecord(context) if store.force else self.stored.usable_in(context)
        self.intact = self._folder.intact(self.last.written.signatures)
        return super().begin(build, context)

    def close(self) -> None:
        if self._folder:
            self._folder.close()

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        assert self._folder and new.catalog
        project, store, _, _, report, afterwards = self.build
        settings, folder, last = project.settings, self._folder, self.last
        others = {}
        if settings.depfile:
            from shadergen.builder.depfile import depfile

            reads = [surveyed, new.catalog.reads, *(unit.reads for unit in new.units)]
            bare = (
                path for unit in new.units if not unit.provisional for path in unit.bare_headers
            )
            reads.append(Reads({path: project.files.digest(path) for path in bare}, {}, {}))
            others[str(settings.depfile)] = depfile(project, reads)
        changed: tuple[str, ...] = ()
        if not (
            new.units is last.units
            and new.catalog is last.catalog
            and len(self.intact) == len(last.written.signatures)
            and all(read_or_none(path) == data for path, data in others.items())
        ):
            from shadergen.emit.writer import Writer

            outputs = self._gather(new, made)
            writer = Writer(settings, folder, self.stored.written.listing, self.intact)
            if not store.writable:
                writer.require_current(outputs)
                return ()
            afterwards.callback(writer.let_go)
            changed, listing = writer.write(outputs, others)
            report.add(*writer.notes)
            known = last.written.signatures
            signatures = {name: known[name] for name in outputs.digests if name in self.intact}
            signatures.update(folder.signatures([*outputs.contents, OWNED_LIST]))
            layouts = {name: each for name, each in writer.layouts.items() if each}
            new = new._replace(written=Written(listing, signatures, layouts))
            afterwards.callback(store.put, record_key(settings.output), new)
        self.signatures = {
            **{folder.prefix + name: each for name, each in new.written.signatures.items()},
            **{path: known_signature(path, time.time_ns()) for path in others},
        }
        return changed

    def _gather(self, new: BuildRecord, made: Contents) -> Outputs:
        from shadergen import emit
        from shadergen.emit.emission import Emission
        from shadergen.emit.ownership import check_unread
        from shadergen.emit.writer import Outputs

        settings, names = self.build.project.settings, self.build.project.names

        def code_of(shader: str) -> bytes:
            if shader in made:
                return made[shader][1]
            return (settings.output / names.code(shader)).read_bytes()

        assert new.catalog
        pieces = {n: each for n, each in new.written.layouts.items() if n in self.intact}
        emission = Emission(self.build.project, new.units, new.catalog, pieces, code_of)
        contents, digests = emit.files(emission), {}
        for shader, (source, code) in sorted(made.items()):
            contents[names.source(shader)] = [source]
            contents[names.code(shader)] = [code]
        for each in (each for unit in new.units for each in unit.codes):
            digests[names.source(each.shader)] = each.source_digest
            digests[names.code(each.shader)] = each.digest
        outputs = Outputs(contents, digests)
        check_unread(settings.output, outputs.names, (unit.reads for unit in new.units))
        if settings.depfile:
            from shadergen.builder.depfile import check_place

            taken = (settings.output / name for name in (*outputs.names, OWNED_LIST))
            check_place(settings.depfile, taken)
        return outputs
