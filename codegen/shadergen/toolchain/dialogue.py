"""How each compiler is called, and how its answers are read."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from shadergen.diagnostics import Code
from shadergen.model.jobs import Flags, Job, Message
from shadergen.toolchain.find import Compiler

# glslc does not say which input a message about a header belongs to. A file that does not exist,
# named between the inputs, makes it print a line that divides its messages.
SEPARATOR = "shadergen-separator"

_GLSLC = re.compile(
    r"(?P<file>[^:]+):(?:(?P<line>\d+):)?(?:\d+:)? (?P<kind>error|warning): (?P<text>.*)"
)
_GLSLANG = re.compile(
    r"(?P<kind>ERROR|WARNING): (?:(?P<file>[^:]+):(?P<line>\d+):(?:\d+:)? )?(?P<text>.*)"
)
_NOISE = re.compile(
    r"\d+ (warning|error|compilation error)s?\b|.*compilation terminated|SPIR-V is not generated"
    r"|\w+\.glsl$|$"
)
_BAD_TARGET = re.compile(r"invalid value .* in '--target-env|--target-env expected one of")
_VERSION_LINE = re.compile(r"#[ \t]*version\b[^\n]*\n")


def output_name(job: Job) -> str:
    return job.source.name.removesuffix(".glsl") + ".spv"


def source_text(compiler: Compiler, job: Job) -> str:
    text = job.source.text
    if compiler.batches or not job.headers:
        return text
    # The #version that counts is the one outside any comment.
    blanked = re.sub(r"/\*.*?\*/|//[^\n]*", lambda m: re.sub(".", " ", m[0]), text, flags=re.DOTALL)
    if not (version := _VERSION_LINE.search(blanked)):
        return text
    line = text.count("\n", 0, version.end()) + 1
    enable = f"#extension GL_GOOGLE_include_directive : enable\n#line {line}\n"
    return text[: version.end()] + enable + text[version.end() :]


def command(compiler: Compiler, flags: Flags, jobs: Sequence[Job], separated: bool) -> list[str]:
    """To run in the folder of the sources, whose parent holds the headers."""
    common = [compiler.path, "-I..", *(["-g"] if flags.debug else [])]
    names = [job.source.name for job in jobs]
    if not compiler.batches:
        # Before version 16, glslang's only optimizing switch is the one for size.
        level = [] if flags.optimize == "none" else ["-Os"]
        target = ["-V", "-S", flags.stage, "--target-env", flags.target_env]
        return [*common, *level, *target, "-o", output_name(jobs[0]), *names]
    if separated:
        names = [word for name in names for word in (name, SEPARATOR)]
    level = {"none": [], "performance": ["-O"], "size": ["-Os"]}[flags.optimize]
    target = [f"--target-env={flags.target_env}", f"-fshader-stage={flags.stage}"]
    return [*common, *level, *target, "-c", *names]


def room_for_names(compiler: Compiler) -> int:
    """How many characters of a command line the sources may take."""
    if compiler.path.lower().endswith((".bat", ".cmd")):
        return 7_000 - len(compiler.path)  # cmd.exe takes 8,191, with what the script adds
    return 24_000 if os.name == "nt" else 120_000


def refusal(compiler: Compiler, flags: Flags, log: str) -> Message | None:
    """What the compiler has against the call itself, before it reads any shader."""
    if not _BAD_TARGET.search(log):
        return None
    text = f"{os.path.basename(compiler.path)} does not know the target {flags.target_env}"
    hint = "use --compiler pinned, or a lower --target-env or VK_VERSION"
    return Message("error", text, code=Code.COMPILER, hint=hint)


def split_log(log: str) -> list[str]:
    """The part of a separated batch's log for each input that was finished."""
    return re.split(rf"^.*{SEPARATOR}.*\n", log, flags=re.MULTILINE)[:-1]


def read_messages(log: str, job: Job) -> tuple[Message, ...]:
    """The shader's own file goes unnamed, since variants with one source share the result."""
    messages = []
    for line in map(str.strip, log.splitlines()[:1000]):
        match = _GLSLANG.fullmatch(line) or _GLSLC.fullmatch(line)
        text = " ".join((match["text"] if match else line).removeprefix("'' :").split())
        if _NOISE.match(text):
            continue
        if match:
            file = re.split(r"[/\\]", match["file"] or "")[-1]
            file = "" if file == job.source.name else file
            messages.append(Message(match["kind"].lower(), text, file, int(match["line"] or 0)))
        else:
            failed = text.startswith("shaderc: internal error")  # the optimizer, for one
            messages.append(Message("error" if failed else "note", text))
    return tuple(dict.fromkeys(messages))
