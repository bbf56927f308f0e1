"""The compiler's messages about staged files, as diagnostics about the user's files."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.diagnostics import Code, Diagnostic, Location
from shadergen.model.jobs import Cause, Job, Message

_MOST_PER_SHADER = 10
_FIRST_TO_TAKE = {"1.4": "vulkan1.2", "1.5": "vulkan1.2", "1.6": "vulkan1.3"}  # by SPIR-V version


def translate(messages: Sequence[Message], job: Job, warnings_fail: bool) -> list[Diagnostic]:
    files = {file.name: file for file in job.headers}
    notes = tuple(message.text for message in messages if message.severity == "note")[:5]
    result = []
    for message in messages:
        if message.severity == "note":
            continue
        if message.code == Code.SHARED:
            about = (message.text, None, message.hint, (), message.severity)
            result.append(Diagnostic(*about, code=message.code))
            continue
        file = files.get(message.file, job.source)
        where = file.locate(message.line or 1)
        # Whatever follows one of these two is only its consequence.
        if describe := file.faults.get(message.line):
            planted = describe()
            return [planted._replace(where=planted.where or where)]
        if message.cause == Cause.UNKNOWN_EXTENSION:
            hint = "if the name is right, the compiler is too old: use --compiler pinned"
            text = f"the compiler does not support {message.subject}"
            return [Diagnostic(text, where, hint, code=Code.SHARED)]
        if message.cause == Cause.TARGET_TOO_LOW and message.severity == "error":
            return [_target_too_low(message, job, where)]
        severity = "error" if warnings_fail else message.severity
        hint = "the preset treats warnings as errors" if severity != message.severity else ""
        if message.cause == Cause.STRAY_DOLLAR and warnings_fail:
            hint = "under a preset only ${NAME} is a placeholder; without one, $NAME is too"
        elif message.cause == Cause.MAYBE_A_MACRO:
            hint = f"to define it, use --macro {message.subject}=..., or `macros` in params"
        elif message.cause == Cause.NOT_A_SHADER:
            hint = "a shader needs a #version line and a main(); end a header's name with .glslh"
        result.append(Diagnostic(message.text, where, hint, notes, severity))
    return result[:_MOST_PER_SHADER]


def _target_too_low(message: Message, job: Job, where: Location) -> Diagnostic:
    spv, flags = message.subject, job.flags
    works = f"--target-env {_FIRST_TO_TAKE.get(spv, 'vulkan1.1')}"
    if flags.target_spv:
        works = f"--target-spv {spv}, or {works} in its place"
    target = f"SPIR-V {flags.target_spv}" if flags.target_spv else flags.target_env
    text = f"this needs SPIR-V {spv}, and the target {target} is too low for that"
    hint = f"use {works}; in params, VK_VERSION sets the target"
    return Diagnostic(text, where, hint, code=Code.SHARED)
