"""The compiler calls of a JSON compilation database, as CMake, Ninja and Bear write it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from shadergen.calls.arguments import read_calls, tool_of
from shadergen.calls.call import STREAM, Call
from shadergen.diagnostics import Location, Report, fault
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import read_json

# What may stand before the program of a call.
_LAUNCHERS = re.compile(r"\w+=.*|(.*[/\\])?(env|ccache|sccache|nice|time|exec|cmake)(\.exe)?|-E")
_SEPARATORS = {"&&", ";", "||", "|", "(", ")"}
_FALSE_SPACE = r"[^\S \t]"  # it looks like a space, but does not separate words


def read_database(path: str, files: Files) -> list[Call]:
    entries = read_json(path, files)
    if not isinstance(entries, list):
        hint = 'it is a list of objects, each with "directory", and "arguments" or "command"'
        raise fault("this is not a compilation database", Location(path, 1), hint)
    calls, report = [], Report()
    seen: set[str] = set()
    for entry, line in zip(entries, _entry_lines(files.read(path), len(entries)), strict=True):
        where = Location(path, line)
        try:
            calls += [call._replace(where=where) for call in _calls(entry, os.path.dirname(path))]
        except ValueError as error:
            if str(error) not in seen:  # most calls have the same flags
                seen.add(str(error))
                report.error(str(error), where)
    report.stop_on_errors()
    if not calls:
        raise fault("it has no call of glslc or glslang that makes SPIR-V", Location(path))
    return calls


def _entry_lines(text: str, count: int) -> list[int]:
    """The line of each entry's "directory"; 0 for all if they cannot be matched up."""
    lines, line, position = [], 1, 0
    for key in re.finditer(r'"directory"\s*:', text):
        line += text.count("\n", position, key.start())
        position = key.start()
        lines.append(line)
    return lines if len(lines) == count else [0] * count


def _calls(entry: Any, home: str) -> Iterator[Call]:
    if not isinstance(entry, dict) or not isinstance(entry.get("directory", ""), str):
        raise ValueError('each entry must be an object, with text as its "directory"')
    directory = os.path.abspath(os.path.join(home, entry.get("directory", "")))
    arguments, command = entry.get("arguments"), entry.get("command")
    if isinstance(arguments, list) and all(isinstance(word, str) for word in arguments):
        commands = [arguments]
    elif isinstance(command, str):
        commands = _shell_commands(command) if "glsl" in command.lower() else []
    else:
        raise ValueError('each entry needs "arguments", a list of texts, or "command", a text')
    for words in commands:
        if words[:1] == ["cd"]:
            directory = os.path.abspath(os.path.join(directory, words[-1]))
        start = next((at for at, word in enumerate(words) if not _LAUNCHERS.fullmatch(word)), 0)
        if words and tool_of(words[start]):
            yield from _with_redirection(words[start:], directory)
        elif words and any(map(tool_of, re.split(_FALSE_SPACE, words[start]))):
            raise ValueError("a no-break or other special space is next to the compiler's name")


def _shell_commands(text: str) -> list[list[str]]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""  # a backslash is part of a path
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in _SEPARATORS:
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError as error:
        raise ValueError(f"cannot read the command: {str(error).lower()}") from None
    return commands


def _with_redirection(words: list[str], directory: str) -> Iterator[Call]:
    """`-o - > FILE` writes that file."""
    end = next((at for at, word in enumerate(words) if word in (">", ">>", ">&")), len(words))
    redirected = words[end - 1 : end] == ["2"] and end < len(words)
    target = words[end + 1 : end + 2] if not redirected else []
    for call in read_calls(words[: end - redirected], directory):
        if call.source == STREAM:
            raise ValueError("its source comes from standard input, which a build cannot repeat")
        if call.output == STREAM and target:
            call = call._replace(output=os.path.abspath(os.path.join(directory, target[0])))
        if call.output not in (STREAM, os.devnull):  # else it only tries the compiler out
            yield call
