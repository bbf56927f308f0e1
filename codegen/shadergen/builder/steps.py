"""The steps of a build. One whose result is current does not run, and is not imported."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from shadergen.builder import advice, reuse
from shadergen.builder.carryover import Carryover
from shadergen.builder.conclusion import conclude
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Beyond, Tools
from shadergen.cache.record import Record, empty_record, load_record, save_record
from shadergen.cache.store import Store
from shadergen.diagnostics import BuildError, Report
from shadergen.emit.folder import Folder
from shadergen.inputs.language import unused_inputs
from shadergen.inputs.pairing import Pairing, pair
from shadergen.inputs.project import Project
from shadergen.model.result import Result
from shadergen.model.units import SHADERS, Catalog, Reads, Source, Unit
from shadergen.model.variants import HEADER
from shadergen.storage import read_or_none


class Steps:
    def __init__(
        self,
        project: Project,
        tools: Tools,
        carryover: Carryover,
        listener: Listener,
        check: bool,
        force: bool,
    ) -> None:
        settings = project.settings
        self._project, self._carryover, self._session = project, carryover, carryover.session
        self._folder = folder = Folder(settings.output, listener.say)
        self._listener, self._check, self._force = listener, check, force
        self._tools = tools
        self._report = Report()
        self._store = Store(settings.cache_dir, settings.cache_size, writable=not check)
        self._contents: Mapping[str, tuple[bytes, bytes]] = {}  # of the shaders that are made now
        self._reasons: dict[str, str] = {}
        self._beyond = Beyond()

        if not check:
            with suppress(OSError):  # a folder that is not there has nothing to reuse
                folder.lock()
        self._stored = carryover.records.get(settings.output) or load_record(settings)
        context = reuse.context_of(project, tools.identity)
        usable = self._stored.context == context and not force
        self._last = self._stored if usable else empty_record(context)
        self._intact = folder.intact(self._last.written.signatures)

    def close(self) -> None:
        self._folder.close()

    def run(self) -> Result:
        project, last, report = self._project, self._last, self._report
        try:
            report.add(*unused_inputs(project.settings, project.listing, project.language))
            report.stop_on_errors()
            unchanged = reuse.unchanged_units(project, last.units, self._intact)
            self._session.warm_up(reuse.expected_jobs(last.units, unchanged))
            with project.files.recording() as surveyed:
                if project.settings.commands:
                    project.files.digest(str(project.settings.commands))  # for the depfile
                pairing = pair(project, last.survey, report)
                units = self._units(pairing, unchanged)
            catalog = self._link(units)
            new = Record(last.context, pairing.survey, units, catalog, last.written)
            changed = self._write(new, catalog, surveyed)
        except BuildError as error:
            raise BuildError(*dict.fromkeys([*report, *error.diagnostics])) from None
        finally:
            self._carryover.chores.append(self._store.trim)
        return conclude(project, units, report, self._reasons, self._beyond, changed)

    def _units(self, pairing: Pairing, unchanged: Mapping[Source, Unit]) -> list[Unit]:
        """One for each template: the last build's if it is current, or else a new one."""
        project, report, units = self._project, self._report, self._last.units
        if not (
            pairing.sources == list(unchanged) == [unit.source for unit in units]
            and all(project.search.unchanged(unit.reads) for unit in units)
        ):
            from shadergen.builder import renewal

            tools = (self._tools, self._store, self._force, self._listener)
            made = renewal.renew(project, pairing, units, unchanged, *tools, report)
            known = {**unchanged, **{unit.source: unit for unit in made.units}}
            units = [known[each] for each in pairing.sources if each.template.stage != HEADER]
            self._contents, self._reasons = made.contents, renewal.reasons(made, self._stored)
            self._beyond = made.beyond
            report.add(*renewal.notes(made, project, self._tools, self._store))
        report.add(*advice.diagnostics_of(project, units))
        if report.failed and (cause := advice.common_cause(project, units)):
            report.clear()
            raise BuildError(cause)
        return units

    def _link(self, units: list[Unit]) -> Catalog:
        project, catalog = self._project, self._last.catalog
        failed = self._report.failed
        if failed or not catalog or not reuse.is_current(catalog, project, units):
            from shadergen.link import link
            from shadergen.model.shaders import decode_shaders

            # Of two shaders with one name, which is an error already, only one is linked.
            found = (shader for unit in units for shader in decode_shaders(unit.section(SHADERS)))
            shaders = list({shader.name: shader for shader in found}.values())
            catalog = link(project, shaders, reuse.catalog_key(project, units), failed)
        self._report.add(*catalog.diagnostics)
        return catalog

    def _write(self, new: Record, catalog: Catalog, surveyed: Reads) -> tuple[str, ...]:
        """Gives the names that were written or removed."""
        project, last = self._project, self._last
        others = {}
        if project.settings.depfile:
            from shadergen.builder.depfile import depfile

            reads = [surveyed, catalog.reads, *(unit.reads for unit in new.units)]
            others[str(project.settings.depfile)] = depfile(project, reads)
        if (
            new.units is last.units
            and catalog is last.catalog
            and len(self._intact) == len(last.written.signatures)
            and all(read_or_none(path) == data for path, data in others.items())
        ):
            return ()
        from shadergen.builder.outputs import Delivery

        delivery = Delivery(project, self._folder, self._stored.written, self._intact)
        outputs = delivery.gather(new.units, catalog, self._contents)
        if self._check:
            delivery.check(outputs)
            return ()
        self._carryover.chores.append(delivery.tidy)
        changed, written = delivery.write(outputs, others, self._report)
        record = self._carryover.records[project.settings.output] = new._replace(written=written)
        store, settings = self._store, project.settings
        self._carryover.chores.append(lambda: store.count(save_record(settings, record)))
        return changed
