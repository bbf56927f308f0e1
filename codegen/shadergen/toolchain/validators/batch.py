"""Runs a validator on many shaders in one child process.

The worker reads a JSON list of `Subject`s and writes lines of JSON. The first is `{}` once it has a
device, or else says why it is `unusable`. Then comes one for each shader, with fields of `Verdict`;
a message there is `[text, line, severity]`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location
from shadergen.storage import read_or_none, signature
from shadergen.toolchain.validators.find import Validator
from shadergen.workers.programs import Scratch

_MOST_STARTS = 3


class Subject(NamedTuple):
    source: str
    features: Sequence[str]
    entry_points: Sequence[str]  # of compute shaders: others need the application's state
    constants: Mapping[str, int]  # for the overrides that have no default


class Verdict(NamedTuple):
    """Lines are those of the subject's source, or 0."""

    messages: Sequence[Diagnostic] = ()
    pipelines: Mapping[str, Diagnostic] = {}  # by entry point, why none could be made
    lacks: str = ""  # what the validator would need to judge this shader
    breakdown: str = ""  # how the validator ended, which says nothing about the shader


class Unusable(Exception):
    """The validator is installed, and does not start."""


def judge(validator: Validator, subjects: Sequence[Subject], seconds: int) -> list[Verdict]:
    """`seconds` is the longest wait for one verdict. After a breakdown the others go on."""
    verdicts: list[Verdict] = []
    for _ in range(_MOST_STARTS):
        lines, ending = _run(validator, subjects[len(verdicts) :], seconds)
        if not lines or "unusable" in lines[0]:
            why = lines[0]["unusable"].strip().partition("\n")[0] if lines else f"it {ending}"
            raise Unusable(f"{validator.name} does not start: {why[:200]}")
        verdicts += [_verdict(**fields) for fields in lines[1:]]
        if len(verdicts) < len(subjects):
            verdicts.append(Verdict(breakdown=ending))
        if len(verdicts) == len(subjects):
            break
    given_up = Verdict(breakdown=f"broke down {_MOST_STARTS} times, and was not started again")
    return verdicts + [given_up] * (len(subjects) - len(verdicts))


def _verdict(
    messages: Sequence[Any] = (), pipelines: Mapping[str, Any] = {}, lacks: str = ""
) -> Verdict:
    def read(text: str, line: int, severity: str = "error") -> Diagnostic:
        return Diagnostic(text, Location("", line), severity=severity)

    failed = {name: read(*each) for name, each in pipelines.items()}
    return Verdict([read(*each) for each in messages], failed, lacks)


def _run(
    validator: Validator, subjects: Sequence[Subject], seconds: int
) -> tuple[list[dict[str, Any]], str]:
    """The worker's whole lines, and how it ended if there are too few."""
    with Scratch() as scratch:
        scratch.write("batch.json", json.dumps([each._asdict() for each in subjects]).encode())
        verdicts = scratch.folder / "verdicts.jsonl"
        command = [*validator.command, "batch.json", verdicts.name]
        try:
            status, _ = scratch.run(command, seconds, progress=lambda: signature(verdicts))
        except OSError as error:
            return [], f"cannot be run ({error.strerror})"
        lines = [json.loads(line) for line in (read_or_none(verdicts) or b"").split(b"\n")[:-1]]
    if status is None:
        return lines, f"gave no answer in {seconds} s"
    return lines, f"crashed ({f'signal {-status}' if status < 0 else f'exit code {status}'})"
