"""Moves the compiler's diagnostics from the staged files to the user's."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.diagnostics import Code, Diagnostic, Location
from shadergen.model.jobs import Job

_MOST_PER_SHADER = 10


def translate(messages: Sequence[Diagnostic], job: Job, warnings_fail: bool) -> list[Diagnostic]:
    files = {file.name: file for file in job.headers}
    notes = tuple(each.message for each in messages if each.severity == "note")[:5]
    result = []
    for each in messages:
        if each.severity == "note":
            continue
        if each.code == Code.SHARED:
            result.append(each)
            continue
        name, line, _ = each.where or Location("")
        file = files.get(name, job.source)
        each = each._replace(where=file.locate(line or 1))
        # Whatever follows one of these two is only its consequence.
        if describe := file.faults.get(line):
            planted = describe()
            return [planted._replace(where=planted.where or each.where)]
        if each.code in (Code.UNKNOWN_EXTENSION, Code.TARGET_TOO_LOW):
            return [each._replace(code=Code.SHARED)]
        if warnings_fail and each.code == Code.STRAY_DOLLAR:
            hint = "under a preset only ${NAME} is a placeholder; without one, $NAME is too"
            each = each._replace(hint=hint)
        if warnings_fail and each.severity != "error":
            hint = each.hint or "the preset treats warnings as errors"
            each = each._replace(severity="error", hint=hint)
        result.append(each._replace(notes=notes))
    return result[:_MOST_PER_SHADER]
