"""The two checks of a document: a few of its variants at once, and then a build without output."""

from __future__ import annotations

import itertools
from collections.abc import Collection

from shadergen.builder import pipeline
from shadergen.builder.ending import Build, Contents, Ending
from shadergen.builder.listener import Listener
from shadergen.builder.record import BuildRecord, Context
from shadergen.diagnostics import BuildError, Diagnostic, Report
from shadergen.editor.context import Document, EditedProject, settings_for
from shadergen.inputs.pairing import Pairing
from shadergen.languages import DEFAULT, READY_MADE
from shadergen.model.units import Reads
from shadergen.model.variants import Variant
from shadergen.ops.reading import load_ops
from shadergen.store.keys import record_key

_FIRST_VARIANTS = 3
_MOST_SEARCHED = 300  # variants, for one that has failed before


def check_first(edited: EditedProject, suspects: Collection[str]) -> list[Diagnostic]:
    """It ends at the first variant that fails. `suspects` have the names of earlier ones."""
    project, report = edited.project, edited.report
    if edited.path in project.listing.ops:
        load_ops([edited.path], edited.files, project.settings.limits, report)
    with report.collecting():
        for variant in _first_variants(edited, suspects):
            told = _diagnostics_of(edited, variant)
            notes = (f"in {variant.name}",) * variant.has_params
            report.add(*(each._replace(notes=(*each.notes, *notes)) for each in told))
            if any(each.severity == "error" for each in told):
                break
    return [edited.files.quote(each, project.settings) for each in report]


def _first_variants(edited: EditedProject, suspects: Collection[str]) -> list[Variant]:
    sources = edited.sources()
    if edited.path in edited.project.listing.params:  # each entry may have a fault
        for source in sources:
            with edited.report.collecting():
                next(edited.variants(source), None)
    every = itertools.chain.from_iterable(map(edited.variants, sources))
    found = list(itertools.islice(every, _MOST_SEARCHED if suspects else _FIRST_VARIANTS))
    return sorted(found, key=lambda each: each.name not in suspects)[:_FIRST_VARIANTS]


def _diagnostics_of(edited: EditedProject, variant: Variant) -> list[Diagnostic]:
    report = Report()
    with report.collecting():
        rendered = edited.renderers.render(variant)
        plain = rendered._replace(job=rendered.job.unoptimized())
        report.add(*rendered.warnings)
        if not variant.controls.command:
            report.add(*edited.compile([plain])[0].diagnostics)
    return list(report)


class _NoOutput(Ending):
    """It keeps a record of its own, so that the next check does only what has changed."""

    links = True

    def begin(self, build: Build, context: Context) -> BuildRecord:
        self._key = record_key(f"{build.project.settings.output} {build.project.names} editor")
        self.stored = build.store.get(self._key, BuildRecord) or BuildRecord()
        self.last = self.stored.usable_in(context)
        return super().begin(build, context)

    def adjusted(self, pairing: Pairing) -> Pairing:
        """Typing must not start the program of a `command`."""
        own = [each for each in pairing.sources if each.template.language != READY_MADE.name]
        self.links = len(own) == len(pairing.sources)  # else their shaders would be missed
        return pairing._replace(sources=own)

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        self.build.store.put(self._key, new)
        return ()


def check_all(_: object, document: Document) -> tuple[str, list[Diagnostic]]:
    """What names the build, and all that it would say."""
    root = ""
    try:
        settings = settings_for(document)
        root = f"{settings.root} {' '.join(settings.language) or DEFAULT.name}"
        quiet = settings._replace(optimize="none", jobs=max(settings.jobs - 1, 1), emit=())
        listener, unsaved = Listener(say=lambda _: None), document.unsaved
        result = pipeline.run(quiet, listener=listener, ending=_NoOutput(), unsaved=unsaved)
    except BuildError as error:
        return root, list(error.diagnostics)
    return root, list(result.diagnostics)
