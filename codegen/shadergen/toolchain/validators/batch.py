"""Runs a validator on many shaders in one child process.

The worker reads a JSON list of `Subject`s and writes lines of JSON. The first is `{}` once it has a
device, or else says why it is `unusable`. Then comes one for each shader, with fields of `Verdict`.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.storage import read_or_none, signature
from shadergen.toolchain.processes import Processes
from shadergen.toolchain.validators.find import Validator

_MOST_STARTS = 3


class Subject(NamedTuple):
    source: str
    features: Sequence[str]
    entry_points: Sequence[
        str
    ]  # of compute shaders: a render pipeline needs the application's state
    constants: Mapping[str, int]  # for the overrides that have no default


class Verdict(NamedTuple):
    """Lines are those of the subject's source, or 0."""

    messages: Sequence[tuple[str, str, int]] = ()  # severity, text, line
    pipelines: Mapping[str, tuple[str, int]] = {}  # by entry point, why none could be made
    lacks: str = ""  # what the validator would need to judge this shader
    breakdown: str = ""  # how the validator ended, which says nothing about the shader


class Unusable(Exception):
    """The validator is installed, and does not start."""


def judge(validator: Validator, subjects: Sequence[Subject], seconds: int) -> list[Verdict]:
    """`seconds` is the longest wait for one verdict. After a breakdown the others go on."""
    verdicts: list[Verdict] = []
    with Processes() as processes:
        for _ in range(_MOST_STARTS):
            lines, ending = _run(processes, validator, subjects[len(verdicts) :], seconds)
            if not lines or "unusable" in lines[0]:
                why = lines[0]["unusable"].strip().partition("\n")[0] if lines else f"it {ending}"
                raise Unusable(f"{validator.name} does not start: {why[:200]}")
            verdicts += [Verdict(**fields) for fields in lines[1:]]
            if len(verdicts) < len(subjects):
                verdicts.append(Verdict(breakdown=ending))
            if len(verdicts) == len(subjects):
                break
    given_up = Verdict(breakdown=f"broke down {_MOST_STARTS} times, and was not started again")
    return verdicts + [given_up] * (len(subjects) - len(verdicts))


def why_unusable(validator: Validator, seconds: int) -> str:
    try:
        judge(validator, [], seconds)
    except Unusable as error:
        return str(error)
    return ""


def _run(
    processes: Processes, validator: Validator, subjects: Sequence[Subject], seconds: int
) -> tuple[list[dict[str, Any]], str]:
    """The worker's whole lines, and how it ended if there are too few."""
    folder = processes.new_folder()
    batch, verdicts = folder / "batch.json", folder / "verdicts.jsonl"
    batch.write_text(json.dumps([subject._asdict() for subject in subjects]))
    try:
        command = [*validator.command, str(batch), str(verdicts)]
        process = processes.start(command, folder, folder / "log")
    except OSError as error:
        return [], f"cannot be run ({error.strerror})"
    status = _wait(process, verdicts, seconds)
    processes.end(process)
    lines = [json.loads(line) for line in (read_or_none(verdicts) or b"").split(b"\n")[:-1]]
    if status is None:
        return lines, f"gave no answer in {seconds} s"
    return lines, f"crashed ({f'signal {-status}' if status < 0 else f'exit code {status}'})"


def _wait(process: subprocess.Popen[bytes], verdicts: Path, seconds: int) -> int | None:
    while True:
        before = signature(verdicts)
        with suppress(subprocess.TimeoutExpired):
            return process.wait(seconds)
        if signature(verdicts) == before:
            return None
