"""The messages of glslang's front end, which glslc and glslang each print in their own way."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.diagnostics import Code, Diagnostic, Location
from shadergen.model.jobs import Flags, Job

# `re` compiles these on first use, and most builds have no message to read.
_FORMS = (
    r"(?P<kind>ERROR|WARNING): (?:(?P<file>[^:]+):(?P<line>\d+):(?:\d+:)? )?(?P<text>.*)",
    r"(?P<file>[^:]+):(?:(?P<line>\d+):)?(?:\d+:)? (?P<kind>error|warning): (?P<text>.*)",
)
_NOISE = (
    r"\d+ (warning|error|compilation error)s?\b|.*compilation terminated|SPIR-V is not generated"
    r"|\w+\.glsl$|$"
)
_MOST_LINES = 1000
_FIRST_TO_TAKE = {"1.4": "vulkan1.2", "1.5": "vulkan1.2", "1.6": "vulkan1.3"}  # by SPIR-V version


def read_messages(log: str, job: Job) -> tuple[Diagnostic, ...]:
    """A line that has no form of a message is a note."""
    messages = []
    for line in map(str.strip, log.splitlines()[:_MOST_LINES]):
        match = re.fullmatch(_FORMS[0], line) or re.fullmatch(_FORMS[1], line)
        text = " ".join((match["text"] if match else line).removeprefix("'' :").split())
        if re.match(_NOISE, text):
            continue
        if match:
            file = re.split(r"[/\\]", match["file"] or "")[-1]
            where = Location("" if file == job.source.name else file, int(match["line"] or 0))
            found = Diagnostic(text, where, severity=match["kind"].lower())
            messages.append(_explained(found, job.flags))
        else:
            messages.append(Diagnostic(text, severity="note"))
    return tuple(dict.fromkeys(messages))


def lacking_extensions(messages: Sequence[Diagnostic]) -> list[str]:
    """Those that a shader requires, or only enables, and the compiler does not know."""
    text = "\n".join(each.message for each in messages)
    return re.findall(r"(?:compiler does not support|extension not supported:) (\w+)", text)


def _explained(found: Diagnostic, flags: Flags) -> Diagnostic:
    text, is_error = found.message, found.severity == "error"
    if is_error and (missing := re.search(r"extension not supported: (\w+)", text)):
        hint = "if the name is right, the compiler is too old: use --compiler pinned"
        text = f"the compiler does not support {missing[1]}"
        return Diagnostic(text, found.where, hint, code=Code.UNKNOWN_EXTENSION)
    if is_error and (needed := re.search(r"requires SPIR-V (1\.\d)", text)):
        return _target_too_low(found, needed[1], flags)
    if is_error and "not supported for current targeted SPIR-V version" in text:
        return _target_too_low(found, "1.4", flags)
    if unknown := re.fullmatch(r"'([A-Z][A-Z0-9_]+)' : undeclared identifier", text):
        hint = f"to define it, use --macro {unknown[1]}=..., or `macros` in params"
        return found._replace(hint=hint)
    if "'$'" in text:
        return found._replace(code=Code.STRAY_DOLLAR)
    if found.where and not found.where.line and re.match("#version|.*Missing entry point", text):
        hint = "a shader needs a #version line and a main(); end a header's name with .glslh"
        return found._replace(hint=hint)
    return found


def _target_too_low(found: Diagnostic, spv: str, flags: Flags) -> Diagnostic:
    works = f"--target-env {_FIRST_TO_TAKE.get(spv, 'vulkan1.1')}"
    if flags.target_spv:
        works = f"--target-spv {spv}, or {works} in its place"
    target = f"SPIR-V {flags.target_spv}" if flags.target_spv else flags.target_env
    text = f"this needs SPIR-V {spv}, and the target {target} is too low for that"
    hint = f"use {works}; in params, VK_VERSION sets the target"
    return Diagnostic(text, found.where, hint, code=Code.TARGET_TOO_LOW)
