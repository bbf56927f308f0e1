"""Which results of the last build still hold."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from shadergen.inputs.project import Project
from shadergen.model.jobs import Flags
from shadergen.model.units import PROVISIONAL, Catalog, Source, Unit
from shadergen.storage import digest


def context_of(project: Project, compiler_identity: str) -> str:
    """A digest of what every step depends on."""
    settings = project.settings.on_one_machine()._replace(jobs=0)
    tools = [project.language.name, compiler_identity]
    return digest(repr([settings, os.getcwd(), project.search.real_roots, *tools]))


def unchanged_units(
    project: Project, units: Sequence[Unit], intact: Collection[str]
) -> dict[Source, Unit]:
    """Those whose inputs are as they were, and whose own files in the output are too."""
    names = project.names
    return {
        unit.source: unit
        for unit in units
        if project.files.unchanged(unit.reads)
        and PROVISIONAL not in unit.sections
        and all(
            names.code(code.shader) in intact and names.source(code.shader) in intact
            for code in unit.codes
        )
    }


def expected_jobs(units: Sequence[Unit], unchanged: Mapping[Source, Unit]) -> Counter[Flags]:
    """About how many compilations the changed units will need, by their flags."""
    jobs: Counter[Flags] = Counter()
    for unit in units:
        if unit.source not in unchanged:
            jobs.update({Flags(*each): len(unit.codes) // len(unit.flags) for each in unit.flags})
    return jobs


def catalog_key(project: Project, units: Sequence[Unit]) -> str:
    return digest(repr([project.listing.ops, [(unit.surface, unit.places) for unit in units]]))


def is_current(catalog: Catalog, project: Project, units: Sequence[Unit]) -> bool:
    if catalog.key != catalog_key(project, units) or not project.files.unchanged(catalog.reads):
        return False
    if not catalog.measured:
        return True
    digests = {code.shader: code.digest for unit in units for code in unit.codes}
    return all(digests.get(name) == known for name, known in catalog.measured.items())
