"""Sees what the real compiler calls read and wrote, from a script's run or from a database."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from shadergen.calls.naming import without_repeats
from shadergen.diagnostics import BuildError, Diagnostic, Report, display, fault, plural, some
from shadergen.storage import digest, read_or_none
from shadergen.toolchain.drivers import read_calls, tool_of
from shadergen.toolchain.drivers.call import STREAM, Call, code_in, resolve
from shadergen.toolchain.find import Compiler
from shadergen.workers.programs import Scratch
from shadergen.wrap import running, stand_ins
from shadergen.wrap.client import LOG


class ObservedCall(NamedTuple):
    call: Call
    source: bytes  # as the call found it
    spirv: bytes  # empty if the server made it
    digest: str


def watch_script(
    command: Sequence[str],
    compilers: Mapping[str, str],
    log: Path,
    report: Report,
    served: bool = False,
) -> list[ObservedCall]:
    """The script has the user's terminal. `log` is an empty folder.

    With `served` it gets the speed of `wrap`, and the real compiler only what that passes on.
    """
    shim = [sys.executable, "-IS", str(Path(__file__).with_name("shim.py")), str(log)]
    wanted = {
        name: stand_ins.StandIn([*shim, *each.real], each.server if served else ())
        for name, each in stand_ins.served(compilers, {"config": False}).items()
    }
    (log / "calls").mkdir()
    status = running.run(command, stand_ins.write(log / "bin", wanted), {LOG: str(log / "calls")})
    notes = [json.loads(path.read_bytes()) for path in sorted(log.glob("*.json"))]
    if status:
        failed = [shlex.join(note["command"][1:]) for note in notes if note["status"]]
        message = f"{shlex.join(command)} exited with status {status}, so nothing was written"
        raise BuildError(
            Diagnostic(message, notes=tuple(f"failed: {each}" for each in failed[-3:]))
        )
    answered = [
        ObservedCall(call, b"", b"", each.digest)
        for each in running.read_log(log / "calls")
        for call in (read_calls(each.command, each.directory) if each.digest else ())
        if call.output != os.devnull
    ]
    of_glsl = [note for note in notes if tool_of(note["command"][0]) != "slangc"]
    if len(of_glsl) < len(notes) and (of_glsl or answered):
        hint = "for both, use `shadergen wrap --record`, and build --commands with each --language"
        report.warn("left out the calls of slangc, since there are also some for GLSL", hint=hint)
        notes = of_glsl
    return _choose(notes, answered, log, report)


def _choose(
    notes: list[dict[str, Any]], answered: list[ObservedCall], log: Path, report: Report
) -> list[ObservedCall]:
    """The calls that made a shader. The others tried the compiler out, or failed."""
    written = [each for each in answered if each.call.output != STREAM]
    printed = [each for each in answered if each.call.output == STREAM]
    failed = []
    listings = [note for note in notes if _is_listing(note["command"])]
    if listings:
        report.warn(f"left out {plural(len(listings), 'call')} that asked for assembly text")
    for note in (note for note in notes if not _is_listing(note["command"])):
        try:
            calls = read_calls(note["command"], note["directory"])
        except ValueError as error:
            if not note["status"]:
                hint = f"the call was {shlex.join(note['command'])}"
                raise fault(str(error), hint=hint) from None
            continue
        before, after = (
            {resolve(note["directory"], path): log / copy for path, copy in note[when].items()}
            for when in ("before", "after")
        )
        for call in calls:
            if note["status"]:
                failed.append(call)
            elif call.output in after and call.source in before:
                source = before[call.source].read_bytes()
                spirv = code_in(after[call.output].read_bytes(), call)
                if call.output == STREAM and note["stdout"].endswith(".spv"):
                    call = call._replace(output=note["stdout"])
                (printed if call.output == STREAM else written).append(
                    ObservedCall(call, source, spirv, digest(spirv))
                )
    made = {seen.call.output for seen in written}
    if lost := [call for call in failed if call.output not in made]:
        names = some(dict.fromkeys(display(call.source) for call in lost))
        report.warn(f"left out {plural(len(lost), 'call')} that failed, of {names}")
    if written and printed:
        names = some(dict.fromkeys(display(seen.call.source) for seen in printed))
        report.warn(f"left out {plural(len(printed), 'call')} that wrote no file, of {names}")
    if not written and not printed:
        hint = (
            "it must find the compiler through PATH, or be given {glslc} as the compiler's path; "
            "and a build must start from nothing, so that it compiles every shader"
        )
        raise fault("the command made no shader with glslc, glslang or slangc", hint=hint)
    return written or printed


def _is_listing(command: list[str]) -> bool:
    return tool_of(command[0]) == "glslc" and "-S" in command


def repeat_calls(
    calls: Sequence[Call], compiler: Compiler, log: Path, jobs: int
) -> list[ObservedCall]:
    """Runs a database's calls as they are, but with their outputs in `log`."""
    idle: SimpleQueue[Scratch] = SimpleQueue()

    def repeat(number: int, call: Call) -> ObservedCall:
        program, output = shutil.which(call.program), log / f"{number}.spv"
        if program is None and call.tool != compiler.kind:
            raise fault(f"cannot find {call.program}", call.where)
        command = [program or compiler.path, *call.words, call.source, "-o", str(output)]
        folder = os.path.abspath(call.directory if os.path.isdir(call.directory) else ".")
        scratch = idle.get()
        try:
            status, said = scratch.run(command, None, folder=folder)
        finally:
            idle.put(scratch)
        if status or not output.exists():
            notes = tuple(said.splitlines()[:5])
            raise BuildError(Diagnostic("this call fails", call.where, notes=notes))
        spirv = output.read_bytes()
        return ObservedCall(call, read_or_none(call.source) or b"", spirv, digest(spirv))

    distinct = without_repeats(calls)
    # This thread owns the scratches, so that Ctrl-C ends the compilers that the pool waits for.
    with ThreadPoolExecutor(jobs) as pool, ExitStack() as cleanup:
        for _ in distinct[:jobs]:
            idle.put(cleanup.enter_context(Scratch()))
        return list(pool.map(repeat, range(len(distinct)), distinct))
