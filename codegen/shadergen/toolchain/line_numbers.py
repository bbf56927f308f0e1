"""A job without its `#line` directives, whose messages then have the lines of its files.

A number alone cannot tell whether it lies before or after a directive.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.model.jobs import OWN_LINE_MARK, Job, Message, Staged
from shadergen.storage import digest

_DIRECTIVE = re.compile(
    rf'^[ \t]*#[ \t]*line[ \t]+(?!\d+ {OWN_LINE_MARK})\w+(?:[ \t]+(?:\d+|"[^"\n]*"))?', re.MULTILINE
)
_PREFIX = "n_"  # keeps the files apart from the job's own


def is_renumbered(job: Job) -> bool:
    return any(_DIRECTIVE.search(file.text) for file in (job.source, *job.headers))


def without_directives(job: Job) -> Job:
    return Job(_plain(job.source), tuple(map(_plain, job.headers)), job.flags)


def _plain(file: Staged) -> Staged:
    text = _DIRECTIVE.sub("", file.text).replace('#include "', f'#include "{_PREFIX}')
    return file._replace(name=_PREFIX + file.name, text=text, digest=digest(text))


def located(messages: Sequence[Message], again: Sequence[Message]) -> tuple[Message, ...]:
    """`again` are the messages without the directives; they count if they say the same."""
    if {message.text for message in messages} != {message.text for message in again}:
        return tuple(messages)
    return tuple(message._replace(file=message.file.removeprefix(_PREFIX)) for message in again)
