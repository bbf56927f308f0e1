"""The record of an output folder's last good build, and which of its results still hold."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from shadergen.inputs.project import Project
from shadergen.model.settings import Settings
from shadergen.model.units import (
    FINDINGS,
    INPUTS,
    Catalog,
    ShaderCode,
    Source,
    Survey,
    Unit,
    Written,
)
from shadergen.model.values import is_plain
from shadergen.storage import digest, own_fingerprint
from shadergen.store import keys
from shadergen.store.local import Store

# They cannot change what a build makes, or they count by what they lead to.
_NOT_IN_THE_CONTEXT = (
    "root file file_text has_detour jobs cache_dir cache_size offline compiler slang_compiler "
    "tuning remote_cache remote_read_only cluster shard stats"
).split()


class Context(NamedTuple):
    """What every result depends on."""

    shadergen: str = ""
    settings: str = ""  # with the language and its tools
    wording: str = ""  # only messages do: they name lines of the settings, and relative paths

    @classmethod
    def of(cls, project: Project, tools: str) -> Context:
        settings = project.settings
        values = [v for key, v in settings._asdict().items() if key not in _NOT_IN_THE_CONTEXT]
        values += [] if is_plain(settings.defines) else [os.urandom(8)]  # a function may change
        values.append(sorted(project.usage()))
        return cls(
            own_fingerprint(),
            digest(repr([values, project.search.real_roots, project.names, tools])),
            digest(repr([os.getcwd(), settings.file, settings.file_text])),
        )


class BuildRecord(NamedTuple):
    context: Context = Context()
    survey: Survey = Survey({}, {})
    units: Sequence[Unit] = ()
    catalog: Catalog | None = None
    written: Written = Written("", {}, {})

    def usable_in(self, context: Context) -> BuildRecord:
        if self.context[:2] != context[:2]:
            return BuildRecord(context)
        if self.context.wording == context.wording:
            return self
        silent = [u for u in self.units if not u.diagnostics and FINDINGS not in u.sections]
        catalog = None if self.catalog and self.catalog.diagnostics else self.catalog
        return self._replace(context=context, units=silent, catalog=catalog)


def load_record(settings: Settings) -> BuildRecord:
    store = Store(settings.cache_dir, writable=False)
    return store.get(keys.record_key(settings.output), BuildRecord) or BuildRecord()


def unchanged_units(
    project: Project, units: Sequence[Unit], is_there: Callable[[ShaderCode], bool]
) -> dict[Source, Unit]:
    """Those whose inputs are as they were, and whose own files in the output are too."""
    return {
        unit.source: unit
        for unit in units
        if not unit.provisional
        and (project.files.unchanged(unit.reads) or _only_comments_changed(project, unit))
        and all(map(is_there, unit.codes))
    }


def _only_comments_changed(project: Project, unit: Unit) -> bool:
    digests = dict(unit.reads.digests)
    for path, code in unit.bare_headers.items():
        if project.files.digest(path) != digests[path] and project.code_digest(path) == code:
            del digests[path]
    return project.files.unchanged(unit.reads._replace(digests=digests))


def catalog_key(project: Project, units: Sequence[Unit]) -> str:
    seen = [(unit.surface, unit.places) for unit in units]
    return digest(repr([project.listing.ops, project.settings.tuning, seen]))


def is_current(catalog: Catalog, project: Project, units: Sequence[Unit]) -> bool:
    if catalog.key != catalog_key(project, units) or not project.files.unchanged(catalog.reads):
        return False
    digests = {c.shader: c.digest for unit in units for c in unit.codes} if catalog.measured else {}
    return all(digests.get(name) == known for name, known in catalog.measured.items())


def reasons(compiled: Mapping[str, Mapping[str, str]], last: BuildRecord) -> dict[str, str]:
    """Why each shader was compiled, given what it depends on now."""
    if last.context.shadergen not in ("", own_fingerprint()):
        return dict.fromkeys(compiled, "shadergen changed")
    before: dict[str, dict[str, str]] = {}
    for unit in last.units:
        if any(code.shader in compiled for code in unit.codes):
            before.update(json.loads(unit.section(INPUTS)))
    return {name: keys.explain(inputs, before.get(name)) for name, inputs in compiled.items()}
