"""Runs an entry's command, or finds its result by its program, its words and its files."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic, fault
from shadergen.inputs.files import Files
from shadergen.inputs.project import Project
from shadergen.model.variants import Variant
from shadergen.storage import read_or_none
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain.find import is_stand_in, places_on_path
from shadergen.workers.guard import cause_of_death
from shadergen.workers.programs import Scratch

_SHOWN_LINES = 20
_MOST_SPACES = 16
_DEPFILE_WORD = re.compile(r"(?:\\[ #]|\S)+")


class CommandResult(NamedTuple):
    code: bytes
    said: str
    files: dict[str, str | None]  # what its depfile lists, with their digests


class CommandRun(NamedTuple):
    result: CommandResult
    key: str
    inputs: dict[str, str]  # as --explain names them
    is_certain: bool  # all that it has read is known


def run_command(variant: Variant, source: str, project: Project, store: Store) -> CommandRun:
    """Raises BuildError."""
    files, home, words = (
        project.files,
        os.path.dirname(variant.where.path),
        variant.controls.command,
    )
    if not any("{output}" in word for word in words):
        raise fault("the command has no {output}", variant.where, "it must write the module there")
    program = _program(variant, home, project)
    # Any other word may name a file that it reads: a script, `@flags` or `--config=FILE`.
    names = (re.split("[@=]", word)[-1] for word in words[1:])
    named = (files.find(os.path.join(home, each)) for each in names if not each.startswith("-"))
    known = {path: files.digest(path) for path in (program, source, *filter(None, named))}
    key = key_of("command", home, words, known)
    result, is_certain = store.get(key, CommandResult), True
    if not result or any(_digest(path, files) != old for path, old in result.files.items()):
        started = time.time_ns()
        result = _run(variant, [program, *words[1:]], source, project)
        store.usage.made.add(key)
        if is_certain := not any(_is_newer(path, started) for path in (*known, *result.files)):
            store.put(key, result)
    every = {project.search.label(path): str(d) for path, d in {**known, **result.files}.items()}
    return CommandRun(result, key, {"the command": repr(words), **every}, is_certain)


def _digest(listed: str, files: Files) -> str | None:
    """A link on its way may come to lead elsewhere."""
    return files.digest(files.find(listed) or listed)


def _is_newer(path: str, than: int) -> bool:
    """Then its digest may not be of what the command read."""
    return not os.path.exists(path) or os.stat(path).st_mtime_ns > than


def _program(variant: Variant, home: str, project: Project) -> str:
    name = variant.controls.command[0]
    for place in [os.path.join(home, name)] if os.path.dirname(name) else places_on_path(name):
        if project.files.find(place) and os.access(place, os.X_OK) and not is_stand_in(place):
            return place
    raise fault(f"cannot find the program {name}, or it cannot be run", variant.where)


def _run(variant: Variant, command: list[str], source: str, project: Project) -> CommandResult:
    home, seconds = os.path.dirname(variant.where.path), project.settings.limits.compile_seconds
    name = variant.controls.command[0]
    with Scratch() as scratch:
        output, depfile = (scratch.folder / f"{variant.name}.{ending}" for ending in ("spv", "d"))
        paths = {"source": source, "output": str(output), "depfile": str(depfile)}
        words = [re.sub(r"\{(source|output|depfile)\}", lambda m: paths[m[1]], w) for w in command]
        try:
            status, said = scratch.run(words, seconds, folder=home)
        except OSError as error:
            raise fault(f"cannot run {name}: {error.strerror}", variant.where) from None
        code, listed = read_or_none(output), read_or_none(depfile)
    if status is None:
        problem = f"gave no result after {seconds} s"
    elif status:
        problem = f"failed ({cause_of_death(status) or f'exit status {status}'})"
    elif not code:
        problem = "wrote nothing to {output}"
    elif listed is None and any("{depfile}" in word for word in command):
        problem = "wrote no {depfile}"
    else:
        read = _paths(_prerequisites(os.fsdecode(listed or b"")), home)
        return CommandResult(code, said, {each: _digest(each, project.files) for each in read})
    raise BuildError(Diagnostic(f"{name} {problem}", variant.where, notes=lines_of(said)))


def lines_of(said: str) -> tuple[str, ...]:
    return tuple(said.strip().splitlines()[:_SHOWN_LINES])


def _paths(words: list[str], home: str) -> Iterator[str]:
    """Some compilers, as glslc, do not escape a space in a path."""
    start = 0
    while start < len(words):
        ends = range(start + 1, min(start + _MOST_SPACES, len(words)) + 1)
        paths = {end: os.path.join(home, " ".join(words[start:end])) for end in ends}
        start = next((end for end in ends if os.path.isfile(paths[end])), ends[0])
        yield paths[start]


def _prerequisites(depfile: str) -> list[str]:
    rules = re.sub(r"\\\r?\n", " ", depfile).splitlines()
    after_colons = (re.split(r":(?:\s|$)", rule, maxsplit=1)[1:] for rule in rules)
    words = _DEPFILE_WORD.findall(" ".join(part for parts in after_colons for part in parts))
    return [re.sub(r"\\([ #:])", r"\1", word).replace("$$", "$") for word in words]
