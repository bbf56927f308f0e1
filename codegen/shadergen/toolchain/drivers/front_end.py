"""The messages of glslang's front end, which glslc and glslang each print in their own way."""

from __future__ import annotations

import re

from shadergen.model.jobs import Cause, Job, Message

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


def read_messages(log: str, job: Job) -> tuple[Message, ...]:
    """A line that has no form of a message is a note."""
    messages = []
    for line in map(str.strip, log.splitlines()[:_MOST_LINES]):
        match = re.fullmatch(_FORMS[0], line) or re.fullmatch(_FORMS[1], line)
        text = " ".join((match["text"] if match else line).removeprefix("'' :").split())
        if re.match(_NOISE, text):
            continue
        if match:
            file = re.split(r"[/\\]", match["file"] or "")[-1]
            file = "" if file == job.source.name else file
            message = Message(match["kind"].lower(), text, file, int(match["line"] or 0))
            messages.append(_with_cause(message))
        else:
            messages.append(Message("note", text))
    return tuple(dict.fromkeys(messages))


def _with_cause(message: Message) -> Message:
    missing = re.search(r"extension not supported: (\w+)", message.text)
    if missing and message.severity == "error":
        return message._replace(cause=Cause.UNKNOWN_EXTENSION, subject=missing[1])
    if needed := re.search(r"requires SPIR-V (1\.\d)", message.text):
        return message._replace(cause=Cause.TARGET_TOO_LOW, subject=needed[1])
    if "not supported for current targeted SPIR-V version" in message.text:
        return message._replace(cause=Cause.TARGET_TOO_LOW, subject="1.4")
    if unknown := re.fullmatch(r"'([A-Z][A-Z0-9_]+)' : undeclared identifier", message.text):
        return message._replace(cause=Cause.MAYBE_A_MACRO, subject=unknown[1])
    if "'$'" in message.text:
        return message._replace(cause=Cause.STRAY_DOLLAR)
    if not message.line and re.match("#version|.*Missing entry point", message.text):
        return message._replace(cause=Cause.NOT_A_SHADER)
    return message
