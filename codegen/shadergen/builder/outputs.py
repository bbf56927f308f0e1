"""The usual ending of a build: an output folder, and a record of it in the cache."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from shadergen.builder.ending import Build, Contents, Ending
from shadergen.builder.record import BuildRecord, Context, load_record
from shadergen.diagnostics import fault
from shadergen.emit.folder import Folder
from shadergen.model.jobs import Outcome
from shadergen.model.names import OWNED_LIST
from shadergen.model.units import Reads, ShaderCode, Written
from shadergen.storage import known_signature, read_or_none
from shadergen.store.keys import record_key

if TYPE_CHECKING:
    from shadergen.emit.emission import Emission
    from shadergen.emit.writer import Outputs


class CodeLost(Exception):
    """The output has no SPIR-V files, and the cache has lost the code of a current shader."""


class OutputFolder(Ending):
    links = True

    def __init__(self, reuses: bool = True) -> None:
        self._reuses = reuses
        self._folder: Folder | None = None

    def begin(self, build: Build, context: Context) -> BuildRecord:
        settings, store, names = build.project.settings, build.store, build.project.names
        self._folder = Folder(settings.output, build.listener.say)
        if store.writable:
            with suppress(OSError):  # a folder that is not there has nothing to reuse
                self._folder.lock()
        self.stored = load_record(settings)
        reuses = self._reuses and not store.force
        self.last = self.stored.usable_in(context) if reuses else BuildRecord(context)
        self.intact = self._folder.intact(self.last.written.signatures)
        self._names = names
        self._has_sources, self._has_code = settings.emits("sources"), settings.emits("spirv")
        return super().begin(build, context)

    def has(self, code: ShaderCode) -> bool:
        return all(name in self.intact for name in self._files_of(code) if name)

    def _files_of(self, code: ShaderCode) -> tuple[str, str]:
        """Its source and its code; "" for one that is not written."""
        has_source = self._has_sources and code.source_digest
        source = self._names.source(code.shader, code.language) if has_source else ""
        return source, self._names.code(code.shader) if self._has_code else ""

    def close(self) -> None:
        if self._folder:
            self._folder.close()

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        assert self._folder and new.catalog
        project, _, store, _, _, report, afterwards = self.build
        settings, folder, last = project.settings, self._folder, self.last
        reads = [surveyed, new.catalog.reads, *(unit.reads for unit in new.units)]
        extras, others = {}, {}
        if settings.extra_outputs:
            from shadergen.builder.extra_outputs import render_all

            with project.files.recording() as recorded:
                extras = render_all(project, self._emission(new, made))
            reads.append(recorded)
        if settings.depfile:
            from shadergen.builder.depfile import depfile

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
            and all(read_or_none(folder.prefix + name) == data for name, data in extras.items())
        ):
            from shadergen.emit.writer import Writer

            outputs = self._gather(self._emission(new, made), made, extras, reads)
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

    def _emission(self, new: BuildRecord, made: Contents) -> Emission:
        from shadergen.emit.emission import Emission

        project, tools, store, *_ = self.build
        codes = {each.shader: each for unit in new.units for each in unit.codes}

        def code_of(shader: str) -> bytes:
            if shader in made:
                return made[shader][1]
            if self._has_code:
                return (project.settings.output / self._names.code(shader)).read_bytes()
            outcome = store.get(codes[shader].key, Outcome)
            if outcome and outcome.code and outcome.digest == codes[shader].digest:  # not with -g
                return outcome.code
            raise CodeLost

        assert new.catalog
        pieces = {n: each for n, each in new.written.layouts.items() if n in self.intact}
        supported = tools.first.optional_extensions(project, store)
        return Emission(project, new.units, new.catalog, pieces, code_of, supported)

    def _gather(
        self,
        emission: Emission,
        made: Contents,
        extras: Mapping[str, bytes],
        reads: Sequence[Reads],
    ) -> Outputs:
        from shadergen import emit
        from shadergen.emit.ownership import check_unread
        from shadergen.emit.writer import Outputs

        settings, contents, digests = emission.settings, emit.files(emission), {}
        for each in sorted(each for unit in emission.units for each in unit.codes):
            for at, name in enumerate(self._files_of(each)):
                if name:
                    digests[name] = (each.source_digest, each.digest)[at]
                if name and each.shader in made:
                    contents[name] = [made[each.shader][at]]
        for name, data in extras.items():
            own = (f"{each.lower()}/" for each in (*contents, *digests))
            mine = f"{name.lower()}/"
            if any(each.startswith(mine) or mine.startswith(each) for each in own):
                message = f"the extra output {name} has the place of another output"
                raise fault(message, settings.where("extra_outputs", name), "give it another name")
            contents[name] = [data]
        outputs = Outputs(contents, digests)
        check_unread(settings.output, outputs.names, reads)
        if settings.depfile:
            from shadergen.builder.depfile import check_place

            taken = (settings.output / name for name in (*outputs.names, OWNED_LIST))
            check_place(settings.depfile, taken)
        return outputs
