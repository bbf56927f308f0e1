"""Has Slang compile a job, in a copy of the folders that hold its files."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from shadergen.builder.authors_lines import with_authors_lines
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job, Outcome, Staged
from shadergen.slang.find import SlangCompiler
from shadergen.slang.messages import read_messages
from shadergen.slang.session import SlangSession
from shadergen.spirv.code import text_of, words_for
from shadergen.spirv.codes import Opcode
from shadergen.spirv.module import HEADER_WORDS, bytes_of, encode, instructions, words_of
from shadergen.storage import read_or_none
from shadergen.workers.guard import cause_of_death
from shadergen.workers.programs import Scratch
from shadergen.workers.worker import Worker, WorkerLost


@cache
def session_for(library: str) -> Worker:
    """It lasts as long as this process, so `watch` starts it once."""
    return Worker(SlangSession, library, quiet=True, fork=True)


def compile_job(job: Job, compiler: SlangCompiler, project: Project, scratch: Scratch) -> Outcome:
    """Without an interface. Its messages name files by their labels."""
    root, output = (
        scratch.folder.resolve() / "files",
        scratch.folder / f"out.{project.target.ending}",
    )
    shutil.rmtree(root, ignore_errors=True)
    output.unlink(missing_ok=True)
    files = {_copy_of(each.name, root): each for each in (job.source, *job.headers)}
    folders = [_copy_of(each, root) for each in job.folders]
    for folder in (*folders, *map(os.path.dirname, files)):
        os.makedirs(folder, exist_ok=True)
    for path, file in files.items():
        Path(path).write_bytes(file.text.encode("utf-8", "replace"))

    def file_of(name: str) -> Staged | None:
        """Slang gives some by a path from the working folder, and some by their last parts."""
        known = files.get(os.path.abspath(name))
        return known or next((f for p, f in files.items() if p.endswith(os.sep + name)), None)

    def label_of(name: str) -> str:
        return file.label if (file := file_of(name)) else ""

    words = [next(iter(files)), *(f"-I{each}" for each in folders), *shlex.split(job.flags.extra)]
    words += ["-O0", "-g1"] if job.flags.debug else []
    try:
        succeeded, log = _run(compiler, [*words, "-o", str(output)], project, scratch)
    except (WorkerLost, OSError) as lost:
        return Outcome(None, (Diagnostic(f"Slang's compiler failed: {lost}"),), interrupted=True)
    messages = read_messages(log, label_of)
    messages = tuple(e._replace(message=e.message.replace(str(root), "")) for e in messages)
    code = read_or_none(output) if succeeded else None
    if not code and not any(each.severity == "error" for each in messages):
        said = Diagnostic("Slang's compiler failed", notes=tuple(log.splitlines()[:5]))
        return Outcome(None, (said,), interrupted=True)
    if code and "-g1" in words and not project.target.is_text:
        code = with_authors_lines(code, job, project, file_of)
    if code and not project.target.is_text:
        code = _without(code, str(root), str(scratch.folder))
    # A failure at no line may be the machine's: a full disk, or a library that is missing.
    has_cause = any(each.where and each.where.line for each in messages if each.severity == "error")
    return Outcome(code, messages, interrupted=not (code or has_cause))


def _without(spirv: bytes, *folders: str) -> bytes:
    """The debug information of `-g2` names the copies, whose folder is another in each build."""
    if not any(os.fsencode(each) in spirv for each in folders):
        return spirv
    words = words_of(spirv)
    result = list(words[:HEADER_WORDS])
    for op, operands in instructions(words):
        if op == Opcode.STRING:
            text = re.sub("|".join(map(re.escape, folders)), "", text_of(operands[1:]))
            operands = [operands[0], *words_for(text.encode())]
        result += encode(op, *operands)
    return bytes_of(result)


def _copy_of(path: str, root: Path) -> str:
    return os.path.normpath(root / os.path.abspath(path).replace(":", "").lstrip("\\/"))


def _run(
    compiler: SlangCompiler, words: list[str], project: Project, scratch: Scratch
) -> tuple[bool, str]:
    seconds = project.settings.limits.compile_seconds
    if compiler.library:
        return session_for(compiler.library).run(SlangSession.run, words, seconds=seconds)
    status, log = scratch.run([compiler.program, *words], seconds)
    if status is None:
        raise WorkerLost(f"it hung: there was no result after {seconds} s")
    if status != 255 and (cause := cause_of_death(status)):  # 255 is its usual failure
        raise WorkerLost(f"it crashed ({cause})")
    return status == 0, log
