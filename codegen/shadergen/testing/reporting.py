"""The findings of a test run, as text and as JSON."""

from __future__ import annotations

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from shadergen.diagnostics import Diagnostic, plural
from shadergen.runtime.selection import Case
from shadergen.testing.outcomes import FAILED, NOT_TESTED, PASSED, Failure, Findings, ShaderResult


class Reporter:
    def __init__(self, findings: Findings, options: str, coverage: bool = False) -> None:
        """`options` are those that every command that repeats a failure needs."""
        self._findings, self._options = findings, options
        self._coverage, self._unrun = coverage, sorted(findings.lines - findings.lines_run)
        self._counts = Counter(outcome.status for outcome in findings.outcomes)

    def lines(self) -> Iterator[str]:
        rows = [(o.status, _op(o.op, o.dtypes), _shaders(o)) for o in self._findings.outcomes]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row, outcome in zip(rows, self._findings.outcomes, strict=True):
            count = plural(outcome.cases, "case") if outcome.status == PASSED else ""
            detail = ", ".join(filter(None, (count, outcome.note)))
            yield "  ".join([*map(str.ljust, row, widths), detail]).rstrip()
        if self._coverage:
            yield from (f"never ran: {file}:{run}" for file, run in self._runs_of_lines())
        if self._unrun or (self._coverage and self._findings.lines):
            listed = "" if self._coverage else "; --coverage lists them"
            yield f"{len(self._unrun)} of {len(self._findings.lines)} lines never ran{listed}"
        counts = (f"{self._counts[status]} {status}" for status in (PASSED, FAILED, NOT_TESTED))
        yield f"{', '.join(counts)} on {self._findings.device}"

    def _runs_of_lines(self) -> Iterator[tuple[str, str]]:
        """A run goes on over lines without code."""
        ran = self._findings.lines_run
        for (file, has_run), lines in groupby(
            sorted(self._findings.lines), lambda n: (n.file, n in ran)
        ):
            numbers = [line.number for line in lines]
            if not has_run:
                yield file, "-".join(map(str, sorted({numbers[0], numbers[-1]})))

    def errors(self) -> list[Diagnostic]:
        errors = [self._error(o, o.failure) for o in self._findings.outcomes if o.failure]
        for op, dtypes, case, diagnostic in self._findings.reference_faults:
            notes = (f"with {_describe(case)}", f"to repeat: {self._command(op, dtypes, case)}")
            errors.append(diagnostic._replace(notes=notes))
        if not errors and not self._counts[PASSED]:
            reasons = tuple(dict.fromkeys(outcome.note for outcome in self._findings.outcomes))
            errors.append(Diagnostic("no shader could be tested", notes=reasons))
        return errors

    def to_json(self) -> dict[str, Any]:
        return {
            "device": self._findings.device,
            "results": [self._result(outcome) for outcome in self._findings.outcomes],
            "never_ran": [line._asdict() for line in self._unrun],
            "reference_errors": [
                {"op": op, **diagnostic.to_json(), "repeat": self._command(op, dtypes, case)}
                for op, dtypes, case, diagnostic in self._findings.reference_faults
            ],
        }

    def _result(self, outcome: ShaderResult) -> dict[str, Any]:
        result = outcome._asdict()
        if failure := outcome.failure:
            result["failure"] = {
                "kind": failure.kind,
                "message": failure.message,
                **failure.case._asdict(),
                "differences": [difference._asdict() for difference in failure.differences],
                "notes": failure.notes,
                "repeats": failure.repeats,
                "repeat": self._command(outcome.op, outcome.dtypes, failure.case, outcome.shaders),
            }
        return result

    def _error(self, outcome: ShaderResult, failure: Failure) -> Diagnostic:
        op, dtypes = outcome.op, outcome.dtypes
        notes = [f"with {_describe(failure.case)}"]
        for name, wrong, total, tolerance, first in failure.differences:
            notes.append(f"{name} differs in {wrong:,} of {total:,} (tolerance {tolerance:g})")
            notes += [f"{name}{d['index']} is {d['got']}, expected {d['expected']}" for d in first]
        notes += failure.notes
        if not failure.repeats:
            notes.append("it did not happen a second time: look for a race, or for unset memory")
        notes.append(f"to repeat: {self._command(op, dtypes, failure.case, outcome.shaders)}")
        shaders = _shaders(outcome)
        problem = re.sub(f"^{re.escape(shaders)} ", "it ", failure.message)
        message = f"{shaders} fails {_op(op, dtypes)}: {problem}"
        return Diagnostic(message, notes=tuple(notes))

    def _command(
        self, op: str, dtypes: Sequence[str], case: Case, shaders: Sequence[str] = ()
    ) -> str:
        values = {
            "--shader": shaders,
            "--dtype": dtypes,
            "--shape": [f"{name}={','.join(map(str, s))}" for name, s in case.shapes.items()],
            "--attr": [f"{name}={_attr(value)}" for name, value in case.attrs.items()],
        }
        words = [word for flag, each in values.items() for value in each for word in (flag, value)]
        return f"shadergen test {shlex.join([op, *words])} {self._options}"


def _op(op: str, dtypes: Sequence[str]) -> str:
    return f"{op} ({', '.join(dtypes)})" if dtypes else op


def _shaders(outcome: ShaderResult) -> str:
    return " or ".join(outcome.shaders)


def _attr(value: Any) -> str:
    return ",".join(map(str, value)) if value and isinstance(value, tuple) else json.dumps(value)


def _describe(case: Case) -> str:
    shapes = [f"{name} of shape {list(shape)}" for name, shape in case.shapes.items()]
    attrs = [f"{name} = {json.dumps(value)}" for name, value in case.attrs.items()]
    return ", ".join([*shapes, *attrs]) or "no inputs"
