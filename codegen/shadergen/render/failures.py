"""Whatever a template's code raised, as a diagnostic."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen import sandbox
from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, nearest
from shadergen.presets import PRESETS, load_preset


def failure(error: Exception, where: Location, known: Iterable[str]) -> BuildError:
    if isinstance(error, BuildError):
        return error
    names = list(known)
    message, hint = sandbox.describe(error, names)
    code = ""
    if isinstance(error, sandbox.LimitExceeded):
        code = Code.LIMIT
    elif isinstance(error, NameError):
        code, hint = Code.UNKNOWN_NAME, _preset_hint(error.name, names) or hint
    return BuildError(Diagnostic(message, where, hint, code=code))


def _preset_hint(name: str | None, known: list[str]) -> str:
    """For an unknown name that another project's preset defines."""
    others = {each: load_preset(each) for each in sorted(PRESETS) if each != "default"}
    owners = [each for each, it in others.items() if name in (*it.variables, *it.added_names)]
    if not owners:
        return ""
    hint = f"this name comes with {' or '.join(f'--preset {owner}' for owner in owners)}"
    near = nearest(name, known, cutoff=0.8)
    return f"{hint}; or did you mean '{near}'?" if near else hint
