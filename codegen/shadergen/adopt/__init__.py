"""`shadergen adopt`: from the compiler calls of a script to settings and params."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from shadergen.adopt import entries, witness, writing
from shadergen.adopt.names import name_shaders
from shadergen.adopt.reach import Reach
from shadergen.adopt.witness import ObservedCall
from shadergen.adopt.writing import unused
from shadergen.builder import pipeline
from shadergen.builder.listener import Listener
from shadergen.calls.database import read_database
from shadergen.diagnostics import Diagnostic, Report, display, fault, plural, some
from shadergen.inputs.files import Files
from shadergen.inputs.settings import load_settings
from shadergen.model.names import Names
from shadergen.model.result import Result
from shadergen.spirv.module import Module
from shadergen.storage import read_or_none
from shadergen.toolchain import half_constants
from shadergen.toolchain.drivers import DRIVERS
from shadergen.toolchain.drivers.call import STREAM, Call, code_in, resolve
from shadergen.toolchain.find import Compiler, find_compiler
from shadergen.transaction import Transaction
from shadergen.wrap.stand_ins import real_compilers

SETTINGS_FILE = "shadergen.toml"


class Adoption(NamedTuple):
    shaders: dict[str, ObservedCall]
    files: list[Path]  # the params and the settings


def observe(
    folder: Path, command: Sequence[str], database: Path | None, listener: Listener, report: Report
) -> Adoption:
    """Run the command or the database's calls, and write the project into `folder`."""
    _check_free(folder)
    settings = load_settings({"config": False})
    compiler = find_compiler(settings, listener.say)
    with TemporaryDirectory(prefix="shadergen-adopt-") as scratch:
        if database:
            calls = read_database(resolve(os.getcwd(), str(database)), Files(1 << 30), report)
            seen = witness.repeat_calls(calls, compiler, Path(scratch), settings.jobs)
        else:
            compilers = real_compilers(settings, listener.say)
            seen = witness.watch_script(command, compilers, Path(scratch), report)
    shaders = name_shaders(seen, report)
    for call, _, spirv, _ in shaders.values():
        if call.tool not in DRIVERS and len(Module(spirv).entry_points) > 1:
            hint = "give each call one -entry"
            raise fault(f"{display(call.output)} has several entry points", hint=hint)

    _check_free(folder)  # the command may have made files
    present = set(os.listdir(folder)) if folder.is_dir() else set()
    params = unused("params", present)
    calls_by_name, copies = _keep_sources(shaders, folder / unused("adopted", present), report)
    with Transaction() as transaction:
        transaction.write(copies)  # the entries are made from the sources on disk
        table, remarks = _settings(list(calls_by_name.values()), compiler, folder, params, present)
        transaction.write({folder / table.get("output", "generated") / ".gitignore": b"*\n"})
        made = entries.make_entries(calls_by_name, str(folder / params), table)
        texts = {
            folder / params / "shaders.yaml": writing.params_text(made).encode(),
            folder / SETTINGS_FILE: writing.settings_text(table, remarks).encode(),
        }
        transaction.write(texts)
    return Adoption(shaders, list(texts))


def _check_free(folder: Path) -> None:
    if os.path.lexists(folder / SETTINGS_FILE):
        message = f"{display(folder / SETTINGS_FILE)} exists, and adopt overwrites nothing"
        raise fault(message, hint="name another folder with -o")


def _keep_sources(
    shaders: Mapping[str, ObservedCall], folder: Path, report: Report
) -> tuple[dict[str, Call], dict[Path, bytes]]:
    """A source that is gone or has changed since its call gets a copy in `folder`."""
    calls: dict[str, Call] = {}
    copies: dict[tuple[str, bytes], Path] = {}
    for name, (call, source, *_) in shaders.items():
        if call.source == STREAM or read_or_none(call.source) != source:
            ending = os.path.splitext(call.source)[1] or ".glsl"
            copy = copies.setdefault((ending, source), folder / f"{name}{ending}")
            # Its includes may lie beside where it was.
            home = call.directory if call.source == STREAM else os.path.dirname(call.source)
            beside = (
                [home]
                if (b"include" in source or b"import" in source) and os.path.isdir(home)
                else []
            )
            call = call._replace(source=str(copy), include_dirs=(*call.include_dirs, *beside))
        calls[name] = call
    if copies:
        message = f"kept copies of {plural(len(copies), 'temporary source')} in {display(folder)}"
        hint = "edits of the files that they were made from will not reach them"
        report.warn(message, hint=hint)
    return calls, {path: source for (_, source), path in copies.items()}


def _settings(
    calls: Sequence[Call], compiler: Compiler, folder: Path, params: str, present: set[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """What most calls share, and remarks on it."""

    def commonest(values: Any) -> Any:
        return Counter(values).most_common(1)[0][0]

    table: dict[str, Any] = {"sources": [params]}
    if "generated" in present:
        table["output"] = unused("generated", present)
    is_glsl = calls[0].tool in DRIVERS
    if is_glsl:
        table["target_env"] = commonest(map(entries.target_of, calls))
    if (level := commonest(map(entries.level_of, calls))) != "none":
        table["optimize"] = level
    if calls[0].include_dirs and all(call.include_dirs == calls[0].include_dirs for call in calls):
        table["include_dirs"] = [
            entries.relative(each, str(folder)) for each in calls[0].include_dirs
        ]
    tool = commonest(call.tool for call in calls)
    if tool != compiler.kind:
        program = next(call.program for call in calls if call.tool == tool)
        table["compiler" if is_glsl else "slang_compiler"] = (
            os.path.basename(program)
            if shutil.which(os.path.basename(program))
            else entries.relative(program, str(folder))
        )
    if is_glsl and (extensions := Reach().optional_extensions(calls)):
        table["optional_extensions"] = extensions
    remarks = {
        "optional_extensions": "A compiler that lacks one builds the variants that do without."
    }
    remark = "For the same bytes as before. Without it glslc is used, which is many times faster."
    return table, remarks | ({"compiler": remark} if tool == "glslang" else {})


def build(folder: Path, listener: Listener) -> Result:
    return pipeline.run(load_settings({"config": folder / SETTINGS_FILE}), listener=listener)


def why_other_bytes(seen: ObservedCall, tool: str) -> tuple[str, str] | None:
    """A severity and a cause, if there is a harmless one. `tool` is the project's compiler."""
    if half_constants.suspects(
        seen.spirv or code_in(read_or_none(seen.call.output) or b"", seen.call)
    ):
        return "warning", "the compiler takes the value of float16_t(0) from unset memory"
    if seen.call.debug:
        return "warning", "debug information holds paths and the compiler's arguments"
    if seen.call.tool != tool:
        return "warning", f"a project has one compiler, and most calls were of {tool}"
    return None


def compare(adoption: Adoption, result: Result) -> tuple[int, list[Diagnostic]]:
    """How many shaders have the bytes of their calls, and what to say of the others."""
    ((tool, _),) = Counter(each.call.tool for each in adoption.shaders.values()).most_common(1)
    differing: dict[tuple[str, str], list[str]] = {}
    for name, each in adoption.shaders.items():
        if read_or_none(result.output / Names().code(name)) != each.spirv:
            why = why_other_bytes(each, tool) or (
                "error",
                "a header may have changed or gone since the call",
            )
            differing.setdefault(why, []).append(name)
    found = [
        Diagnostic(f"other bytes than the call's in {some(names)}", notes=(why,), severity=severity)
        for (severity, why), names in differing.items()
    ]
    if extra := max(result.shaders - len(adoption.shaders), 0):
        found.append(Diagnostic(f"the params build {plural(extra, 'shader')} that no call made"))
    return len(adoption.shaders) - sum(map(len, differing.values())), found
