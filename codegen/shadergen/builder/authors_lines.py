"""Debug information that names the author's files and lines, where the compiler saw staged ones."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Sequence

from shadergen.diagnostics import Location
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job, Staged
from shadergen.spirv.code import text_of, words_for
from shadergen.spirv.codes import Opcode
from shadergen.spirv.module import BOUND, HEADER_WORDS, bytes_of, encode, instructions, words_of
from shadergen.toolchain.line_numbers import is_renumbered

_MOST_CHARACTERS = 60_000  # of one instruction's text, at up to 4 bytes each


def with_authors_lines(
    spirv: bytes, job: Job, project: Project, file_of: Callable[[str], Staged | None] | None = None
) -> bytes:
    """Paths start at the project's folder, so that they are the same on every machine.

    `file_of` tells which file a string names, where no OpSource does.
    """
    words = words_of(spirv)
    code = list(instructions(words))
    sources = [
        operands for op, operands in code if op == Opcode.SOURCE and (file_of or len(operands) > 2)
    ]
    if not sources or b"NonSemantic.Shader.DebugInfo" in spirv:  # which has lines of its own
        return spirv
    names = {operands[0]: text_of(operands[1:]) for op, operands in code if op == Opcode.STRING}
    if file_of:
        files = {number: file for number, name in names.items() if (file := file_of(name))}
    else:
        staged = {each.name: each for each in job.headers}
        named = (operands[2] for operands in sources)
        files = {n: staged.get(os.path.basename(names[n]), job.source) for n in named}
    renumbered = not file_of and is_renumbered(job)
    fresh, ids = itertools.count(words[BOUND]), dict[str, int]()

    def place(own: Staged, line: int) -> Location:
        where = own.locate(1)._replace(line=line) if renumbered else own.locate(line or 1)
        if where.path not in ids:
            ids[where.path] = next(fresh)
        return where

    for each in (job.source, *files.values()):
        place(each, 1)
    result, at = list(words[:HEADER_WORDS]), 0
    for op, operands in code:
        if op == Opcode.LINE and (operands[0] in files or not file_of):
            where = place(files.get(operands[0], job.source), operands[1])
            result += encode(op, ids[where.path], where.line, 0)
        elif op in (Opcode.SOURCE, Opcode.SOURCE_CONTINUED):
            at = at or len(result)
        elif op != Opcode.STRING or operands[0] not in files:
            result += encode(op, *operands)
    result[at:at] = (word for each in _sources(ids, sources[0][:2], project) for word in each)
    result[BOUND] = next(fresh)
    return bytes_of(result)


def _sources(ids: dict[str, int], language: Sequence[int], project: Project) -> Iterator[list[int]]:
    for path, number in ids.items():
        name = os.path.relpath(path, project.settings.root).replace(os.sep, "/")
        yield encode(Opcode.STRING, number, *words_for(name.encode("utf-8", "replace")))
    for path, number in ids.items():
        text = project.files.read(path)
        for start in range(0, len(text) or 1, _MOST_CHARACTERS):
            part = words_for(text[start : start + _MOST_CHARACTERS].encode("utf-8", "replace"))
            first = (Opcode.SOURCE, *language, number)
            yield encode(*((Opcode.SOURCE_CONTINUED,) if start else first), *part)
