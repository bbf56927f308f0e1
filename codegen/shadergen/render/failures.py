"""Whatever a template's code raised, as a diagnostic."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen import sandbox
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.render.presets import preset_hint


def failure(error: Exception, where: Location, known: Iterable[str]) -> BuildError:
    if isinstance(error, BuildError):
        return error
    names = list(known)
    message, hint = sandbox.describe(error, names, lambda name: preset_hint(name, names))
    return fault(message, where, hint)
