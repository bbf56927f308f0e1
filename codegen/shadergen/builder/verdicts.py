"""What a validator is asked about a WGSL module, and its answer as diagnostics about templates."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.diagnostics import Code, Diagnostic
from shadergen.languages.scan import without_wgsl_comments
from shadergen.model.jobs import Staged
from shadergen.model.settings import Settings
from shadergen.registry.interface import Interface
from shadergen.toolchain.validators.batch import Subject, Verdict
from shadergen.wgsl.limits import DEFAULTS
from shadergen.wgsl.module import FIRST_UNNUMBERED

_FUNCTION = re.compile(r"(?:^|(?<=[{};]))([^{};]*?)\bfn\s+(\w+)")  # its attributes, and its name
_WITHOUT_DEFAULT = re.compile(r"\boverride\s+(\w+)[^=;]*;")
_ABOUT_A_LIMIT = re.compile(r"exceed|than the maximum|\blimit|too many", re.IGNORECASE)
_MOST_ABOVE_DEFAULT = 4  # as 1,024 invocations and 64 KiB of workgroup memory are
_MOST_PER_SHADER = 10


def subject_of(source: str, interface: Interface) -> Subject:
    open_names = _WITHOUT_DEFAULT.findall(without_wgsl_comments(source))
    constants = {
        str(each.id) if each.id < FIRST_UNNUMBERED else each.name: 1
        for each in interface.spec_constants
        if each.name in open_names
    }
    return Subject(source, interface.required_features, list(_compute_lines(source)), constants)


def _compute_lines(source: str) -> dict[str, int]:
    """Each compute entry point, and the line of its @workgroup_size."""
    code, lines = without_wgsl_comments(source), {}
    for function in _FUNCTION.finditer(code):
        if size := re.search(r"@\s*workgroup_size\b", function[1]):
            lines[function[2]] = code.count("\n", 0, function.start() + size.start()) + 1
    return lines


def not_validated(message: str, settings: Settings, hint: str = "") -> Diagnostic:
    """It is told once, however many shaders have it."""
    severity = "error" if settings.validate == "require" else "note"
    return Diagnostic(message, None, hint, severity=severity, code=Code.SHARED)


def diagnostics_of(
    verdict: Verdict, validator: str, source: Staged, interface: Interface, settings: Settings
) -> Iterator[Diagnostic]:
    if verdict.lacks:
        hint = "Dawn needs no device: run `npm install webgpu`" if validator != "Dawn" else ""
        yield not_validated(f"not validated: {validator} lacks {verdict.lacks}", settings, hint)
    if verdict.breakdown:
        hint = "this is the validator's fault, not the shader's; the next build tries again"
        yield not_validated(f"not validated: {validator} {verdict.breakdown}", settings, hint)
    yield from _about_the_module(verdict, source)[:_MOST_PER_SHADER]
    for name, each in verdict.pipelines.items():
        text, line = each.message, each.where and each.where.line
        where = source.locate(line or _compute_lines(source.text)[name])
        found = Diagnostic(f"no pipeline can be made of '{name}': {text}", where)
        if not line and _ABOUT_A_LIMIT.search(text):
            # Linking holds a shader to the profiles, or warns that it is over the default limits.
            if _fits_no_device(interface) and not settings.profiles:
                yield found
        elif guessed := subject_of(source.text, interface).constants:
            note = f"tried with 1 for each override without a default: {', '.join(guessed)}"
            yield found._replace(severity="warning", notes=(note,))
        else:
            yield found


def _about_the_module(verdict: Verdict, source: Staged) -> list[Diagnostic]:
    """A note belongs to the message before it."""
    found: list[Diagnostic] = []
    for each in verdict.messages:
        where = source.locate((each.where and each.where.line) or 1)
        title, *details = each.message.strip().split("\n")
        if each.severity != "note":
            notes = tuple(filter(None, map(str.strip, details)))[:3]
            found.append(each._replace(message=title, where=where, notes=notes))
        elif found:
            found[-1] = found[-1]._replace(notes=(*found[-1].notes, f"{where}: {title}"))
    return found


def _fits_no_device(interface: Interface) -> bool:
    return any(
        name.startswith("maxCompute") and need > _MOST_ABOVE_DEFAULT * DEFAULTS[name]
        for name, need in interface.required_limits
    )
