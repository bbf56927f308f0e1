"""The compiler calls of a JSON compilation database, as CMake, Ninja and Bear write it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from shadergen.calls.shell import PIPE, UNEXPANDED, Command, commands_of
from shadergen.diagnostics import BuildError, Diagnostic, Location, Report, fault, some
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import lines_of_key, read_json
from shadergen.toolchain.drivers import KNOWN, read_calls, tool_of
from shadergen.toolchain.drivers.call import STREAM, Call, program_name, resolve

_COMPILERS = "|".join(program for driver in KNOWN.values() for program in driver.programs)
_REWRITERS = "spirv-opt|spirv-remap|spirv-link"
_OF_INTEREST = re.compile(f"{_COMPILERS}|{_REWRITERS}", re.IGNORECASE)
# As a file's name or a part of one, and not as a folder's.
_NAMED = re.compile(rf"(?<![a-z])({_COMPILERS}|{_REWRITERS})(?![a-z]|[\w.+-]*[/\\])", re.IGNORECASE)
# These may be given a compiler's name, and never run it.
_INERT = re.compile(
    r"test|\[|which|mkdir|make_directory|rm|touch"
    r"|(.*-)?(g?cc|[cg]\+\+|clang(\+\+)?|cl|ld|link|ar|ranlib)(-[\d.]+)?"
)
_FALSE_SPACE = r"[^\S \t\r\n]"  # it looks like a space, but does not separate words


def read_database(
    path: str, files: Files, report: Report, languages: Collection[str] = ()
) -> list[Call]:
    """The calls in these languages; without any, those in the first language that has one.

    Warns of each entry that names a compiler and is not built as it stands.
    """
    entries = read_json(path, files)
    if not isinstance(entries, list):
        hint = 'it is a list of objects, each with "directory", and "arguments" or "command"'
        raise fault("this is not a compilation database", Location(path, 1), hint)
    calls = []
    problems: defaultdict[Diagnostic, list[int]] = defaultdict(list)  # most entries are alike
    lines = lines_of_key("directory", files.read(path))
    lines = lines if len(lines) == len(entries) else [0] * len(entries)
    every = dict.fromkeys(each.language for each in KNOWN.values())
    for wanted in [languages] if languages else [[each] for each in every]:
        for entry, line in zip(entries, lines, strict=True):
            try:
                for found in _calls_of(entry, os.path.dirname(path), wanted):
                    if isinstance(found, Call):
                        calls.append(found._replace(where=Location(path, line)))
                    else:
                        problems[found].append(line)
            except ValueError as error:
                problems[Diagnostic(str(error))].append(line)
        if calls:
            break
    said = []
    for problem, lines in problems.items():
        first, *others = dict.fromkeys(lines)
        notes = (f"so it is at line {some(map(str, others))}",) if others else ()
        said.append(problem._replace(where=Location(path, first), notes=notes))
    if any(problem.severity == "error" for problem in said):
        raise BuildError(*said)
    if not calls:
        message = "it has no call of glslc, glslang or slangc that makes SPIR-V"
        raise BuildError(*said, Diagnostic(message, Location(path)))
    report.add(*said)
    return calls


def _calls_of(entry: Any, home: str, languages: Collection[str]) -> Iterator[Call | Diagnostic]:
    for command in _commands(entry, home):
        tool = tool_of(command.words[0])
        if not tool or KNOWN[tool].language in languages:
            yield from _read(command)


def _commands(entry: Any, home: str) -> Iterator[Command]:
    if not isinstance(entry, dict) or not isinstance(entry.get("directory", ""), str):
        raise ValueError('each entry must be an object, with text as its "directory"')
    line = entry.get("arguments")
    if not (isinstance(line, list) and all(isinstance(word, str) for word in line)):
        line = entry.get("command")
        if not isinstance(line, str):
            raise ValueError('each entry needs "arguments", a list of texts, or "command", a text')
    if _OF_INTEREST.search(str(line)):
        yield from commands_of(line, resolve(home, entry.get("directory", "")))


def _read(command: Command) -> Iterator[Call | Diagnostic]:
    program = command.words[0]
    name = program_name(program)
    if tool_of(program):
        yield from _calls(command)
    elif any(map(tool_of, re.split(_FALSE_SPACE, program))):
        raise ValueError("a no-break or other special space is next to the compiler's name")
    elif _INERT.fullmatch(name) or (name in ("echo", "printf") and command.stdout == STREAM):
        return
    elif named := _NAMED.search(" ".join(command.words)):
        if tool_of(named[1]):
            shown = re.split(r"[/\\]", program)[-1].replace(UNEXPANDED, "")
            message = f"shadergen cannot see a call of {named[1]} behind {shown}, and builds none"
            hint = "if there is one, list it by itself, or let `shadergen adopt` run the build"
        else:
            message = f"shadergen does not run {named[1]}, and gives the compiler's own output"
            hint = "to optimize, add -O or -Os to the compiler's call"
        yield Diagnostic(message, hint=hint, severity="warning")


def _calls(command: Command) -> Iterator[Call | Diagnostic]:
    (program, *arguments), directory, stdout = command
    if word := next((word for word in arguments if UNEXPANDED in word), None):
        raise _unexpanded(word)
    for call in read_calls([program.replace(UNEXPANDED, ""), *arguments], directory):
        if call.source == STREAM:
            raise ValueError("its source comes from standard input, which a build cannot repeat")
        output = call.output
        if output in (STREAM, "/dev/stdout"):
            output = STREAM if stdout == PIPE else resolve(directory, stdout)
        for path in (call.source, *call.include_dirs, output):  # after a `cd $X`, or in `> $X`
            if UNEXPANDED in path:
                raise _unexpanded(path)
        if output == STREAM:
            message = "this call writes no file to name a shader after, and is not built"
            yield Diagnostic(message, hint="give it -o FILE", severity="warning")
        elif output != os.devnull:  # else it only tries the compiler out
            yield call._replace(output=output)


def _unexpanded(word: str) -> ValueError:
    return ValueError(f"a shell would expand {word.replace(UNEXPANDED, '')}, and shadergen cannot")
