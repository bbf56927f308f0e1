"""One compilation: what it is given, and what comes of it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, Location

# Ends a `#line` that shadergen added, to give the lines after it the numbers that they had.
OWN_LINE_MARK = "// as written"


class Text(NamedTuple):
    """Rendered text that knows where each of its lines came from."""

    text: str
    locate: Callable[[int], Location]
    counts_bindings: bool = False  # it called next_binding()


class Staged(NamedTuple):
    """A file as the compiler sees it: its includes name other staged files.

    `faults` holds the lines that were replaced by `#error`, and what to tell the user if the
    preprocessor reaches them.
    """

    name: str
    label: str
    text: str
    digest: str
    locate: Callable[[int], Location]
    faults: Mapping[int, Callable[[], Diagnostic]]


class Flags(NamedTuple):
    stage: str  # empty if the compiler is to find it, from a #pragma or the source's ending
    target_env: str
    optimize: str = "none"
    debug: bool = False
    target_spv: str = ""
    extra: str = ""  # further flags in the compiler's own words, with spaces between them


class Job(NamedTuple):
    """All that one compilation reads."""

    source: Staged
    headers: tuple[Staged, ...]
    flags: Flags
    folders: tuple[str, ...] = ()  # to search, for a compiler that finds the headers itself

    def unoptimized(self) -> "Job":
        return self._replace(flags=self.flags._replace(optimize="none"))


class Outcome(NamedTuple):
    code: bytes | None
    messages: tuple[Diagnostic, ...] = ()  # about staged files; the job's source goes unnamed
    interface: str = ""  # as JSON; many variants share one, and it is parsed once
    digest: str = ""  # of the code
    interrupted: bool = False  # the failure says nothing about the shader: a time-out, a kill
