"""Diagnostics about a build as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shadergen.diagnostics import Diagnostic, Location, display, some
from shadergen.inputs.project import Project
from shadergen.model.units import FINDINGS, Unit


def diagnostics_of(project: Project, units: Sequence[Unit]) -> Iterator[Diagnostic]:
    """The same whether a unit was made now or is the last build's."""
    yield from project.warnings
    for unit in units:
        yield from unit.diagnostics
    if any(FINDINGS in unit.sections for unit in units):
        from shadergen.builder.findings import merge_findings

        yield from merge_findings(units)
    for folder in project.settings.include_dirs:
        if not folder.is_dir():
            yield Diagnostic(f"there is no include folder {display(folder)}", severity="warning")
    named = {name: paths for unit in units for name, paths in unit.reads.named.items()}
    for name, paths in sorted(named.items()):
        if len(paths) > 1:
            *others, used = paths
            message = f'"{name}" could also mean {some(map(display, others))}; this one is used'
            hint = "include it by its path, or rename one"
            yield Diagnostic(message, Location(used), hint, severity="warning")


def common_cause(project: Project, units: Sequence[Unit]) -> Diagnostic | None:
    """For a build that failed: one error that explains all of the others, if there is one."""
    for path in (unit.source.template.path for unit in units):
        if cause := project.preset.explain_failure(
            path, project.files.read(path), project.settings
        ):
            return cause
    return None
