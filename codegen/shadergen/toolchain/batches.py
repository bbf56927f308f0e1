"""Runs the compiler's program on many shaders at once. Code counts only after an exit with 0."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence

from shadergen.diagnostics import Code, Diagnostic, fault
from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.spirv.module import is_whole
from shadergen.storage import read_or_none
from shadergen.toolchain.drivers.driver import output_name
from shadergen.toolchain.find import Compiler
from shadergen.workers.guard import cause_of_death, is_crash
from shadergen.workers.programs import Exit, Scratch

_MOST_BREAKDOWNS = 4  # after these it is the compiler that is at fault, not a shader
_LITTLE_ROOM = 1 << 20


class Batches:
    def __init__(self, compiler: Compiler, seconds: int) -> None:
        self._compiler, self._driver, self._seconds = compiler, compiler.driver, seconds
        self._name = os.path.basename(compiler.path)
        self._breakdowns = 0

    def compile(self, jobs: Sequence[Job]) -> list[Outcome]:
        alike: dict[Flags, list[Job]] = {}
        for job in jobs:
            alike.setdefault(job.flags, []).append(job)
        outcomes: dict[str, Outcome] = {}
        for group in alike.values():
            most = self._most_in_a_command(group)
            for start in range(0, len(group), most):
                outcomes.update(self._settle(group[start : start + most]))
        return [outcomes[job.source.name] for job in jobs]

    def _settle(self, jobs: Sequence[Job]) -> dict[str, Outcome]:
        """By the source's name. A batch that fails is divided until each failure is one job's."""
        if self._breakdowns >= _MOST_BREAKDOWNS:
            text = f"not compiled, since {self._name} broke down {_MOST_BREAKDOWNS} times"
            return _for_all(jobs, Diagnostic(text, code=Code.SHARED))
        (status, log), codes = self._run(jobs)
        if status and self._driver.refuses_target(log):
            text = f"{self._name} does not know the target {jobs[0].flags.target_env}"
            hint = "use --compiler pinned, or a lower --target-env or VK_VERSION"
            return _for_all(jobs, Diagnostic(text, code=Code.SHARED, hint=hint))
        if len(jobs) == 1:
            return {jobs[0].source.name: self._outcome(jobs[0], status, log, codes[0])}

        logs = [""] * len(jobs)
        if log and status in (0, 1):  # a second run tells which message is whose
            logs = self._driver.split_log(self._run(jobs, separated=True)[0].output)
        outcomes = {}
        for job, code, part in zip(jobs, codes, logs, strict=False):
            messages = self._driver.read_messages(part, job)
            if status == 0 and code:
                outcomes[job.source.name] = Outcome(code, messages)
            elif not code and any(message.severity == "error" for message in messages):
                outcomes[job.source.name] = Outcome(None, messages)

        parts: list[Sequence[Job]] = [[job for job in jobs if job.source.name not in outcomes]]
        if not outcomes:
            # The first without code is the likely culprit. If a wrapper hides it, halving helps.
            at = codes.index(None) if None in codes else len(jobs) // 2
            middle = (at + len(jobs)) // 2 + 1
            parts = [jobs[:at], jobs[at : at + 1], jobs[at + 1 : middle], jobs[middle:]]
        for rest in filter(None, parts):
            outcomes.update(self._settle(rest))
        return outcomes

    def _run(self, jobs: Sequence[Job], separated: bool = False) -> tuple[Exit, list[bytes | None]]:
        names = [job.source.name for job in jobs]
        inputs = self._driver.separate(names) if separated else names
        command = [self._compiler.path, *self._driver.arguments(jobs[0].flags, inputs)]
        files = {header.name: header.text for job in jobs for header in job.headers}
        files.update({f"in/{job.source.name}": self._driver.source_text(job) for job in jobs})
        with Scratch() as scratch:
            for name, text in files.items():
                scratch.write(name, text.encode("utf-8", "replace"))
            folder = scratch.folder / "in"
            try:
                # Each further output shows that it is still at work.
                ended = scratch.run(
                    command, self._seconds, folder=folder, progress=lambda: len(os.listdir(folder))
                )
            except OSError as error:
                raise fault(f"cannot run {self._compiler.path}: {error.strerror}") from None
            codes = [read_or_none(folder / output_name(name)) for name in names]
            codes = [code if code and is_whole(code) else None for code in codes]
            if None in codes and shutil.disk_usage(folder).free < _LITTLE_ROOM:
                hint = "make room there, or name another folder with TMPDIR"
                raise fault(f"there is no space left in {tempfile.gettempdir()}", hint=hint)
            return ended, codes

    def _outcome(self, job: Job, status: int | None, log: str, code: bytes | None) -> Outcome:
        messages = self._driver.read_messages(log, job)
        if status == 0 and code:
            return Outcome(code, messages)
        if status in (1, 2) and any(message.severity == "error" for message in messages):
            return Outcome(None, messages)
        crashed = status is not None and is_crash(status)
        if status is None:
            what = f"did not finish within {self._seconds} s, the limit `compile_seconds`"
        elif cause := cause_of_death(status):
            what = f"{'crashed' if crashed else 'was killed'} ({cause})"
        else:
            what = f"exited with status {status} and wrote no valid SPIR-V"
        # The plain code can stand in where only the optimizer crashes.
        interrupted = not crashed or job.flags.optimize == "none"
        self._breakdowns += interrupted
        notes = tuple(message._replace(severity="note") for message in messages[:5])
        error = Diagnostic(f"{self._name} {what}")
        return Outcome(None, (error, *notes), interrupted=interrupted)

    def _most_in_a_command(self, jobs: Sequence[Job]) -> int:
        path = self._compiler.path
        if not self._driver.batches:
            return 1
        if path.lower().endswith((".bat", ".cmd")):
            room = 7_000 - len(path)  # cmd.exe takes 8,191, with what the script adds
        else:
            room = 24_000 if os.name == "nt" else 120_000
        longest = max((job.source.name for job in jobs), key=len)
        return room // sum(len(word) + 1 for word in self._driver.separate([longest]))


def _for_all(jobs: Sequence[Job], message: Diagnostic) -> dict[str, Outcome]:
    return {job.source.name: Outcome(None, (message,), interrupted=True) for job in jobs}
