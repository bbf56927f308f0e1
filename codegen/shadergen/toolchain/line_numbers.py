"""A job without its `#line` directives, whose messages then have the lines of its files.

A number alone cannot tell whether it lies before or after a directive.
"""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.diagnostics import Diagnostic, Location
from shadergen.languages.directives import Directive, continues_comments, directives
from shadergen.model.jobs import OWN_LINE_MARK, Job, Staged
from shadergen.storage import digest

_PREFIX = "n_"  # keeps the files apart from the job's own


def is_renumbered(job: Job) -> bool:
    return any(_renumberings(file.text, job) for file in (job.source, *job.headers))


def without_directives(job: Job) -> Job:
    return Job(_plain(job.source, job), tuple(_plain(each, job) for each in job.headers), job.flags)


def _renumberings(text: str, job: Job) -> list[Directive]:
    found = directives(text, continues_comments(job.source.text))
    return [e for e in found if e.name == "line" and not text.endswith(OWN_LINE_MARK, 0, e.end)]


def _plain(file: Staged, job: Job) -> Staged:
    text = file.text
    for each in reversed(_renumberings(text, job)):
        text = text[: each.start] + "\n" * text.count("\n", each.start, each.end) + text[each.end :]
    text = text.replace('#include "', f'#include "{_PREFIX}')
    return file._replace(name=_PREFIX + file.name, text=text, digest=digest(text))


def located(messages: Sequence[Diagnostic], again: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """`again` are the messages without the directives; they count if they say the same."""
    if {each.message for each in messages} != {each.message for each in again}:
        return tuple(messages)
    return tuple(each._replace(where=each.where and _own(each.where)) for each in again)


def _own(where: Location) -> Location:
    return where._replace(path=where.path.removeprefix(_PREFIX))
