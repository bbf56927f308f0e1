"""What a build that succeeded tells its caller."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shadergen.builder.tools import Beyond
from shadergen.diagnostics import Report
from shadergen.inputs.project import Project
from shadergen.model.result import Result
from shadergen.model.units import Unit


def conclude(
    project: Project,
    units: Sequence[Unit],
    report: Report,
    reasons: Mapping[str, str],
    beyond: Beyond,
    changed: tuple[str, ...] = (),
) -> Result:
    settings = project.settings
    return Result(
        output=settings.output,
        shaders=sum(len(unit.codes) for unit in units),
        compiled=len(reasons),
        diagnostics=tuple(project.files.quote(each, settings) for each in report),
        reasons=reasons,
        changed=changed,
        remote=beyond.remote if settings.remote_cache else None,
        workers=beyond.workers,
        shard=settings.shard,
    )
