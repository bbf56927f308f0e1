"""Where the references of a project's ops are. A built registry holds only what was written."""

from __future__ import annotations

from pathlib import Path

from shadergen.diagnostics import BuildError, Report
from shadergen.inputs.discovery import discover
from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.ops.reading import load_ops, reference_path


def find_references(settings: Settings) -> dict[str, Path]:
    """The file of each op's reference, for the ops that have one. Raises BuildError."""
    report, limits = Report(), settings.limits
    ops = load_ops(discover(settings).ops, Files(limits.file_size), limits, report)
    if report.failed:
        raise BuildError(*report)
    return {name: Path(path) for name, op in ops.items() if (path := reference_path(op))}
