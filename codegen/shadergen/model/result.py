"""What a build tells its caller."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic


@dataclass(frozen=True)
class BuildResult:
    output: Path
    shaders: int
    compiled: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()
    reasons: Mapping[str, str] = field(default_factory=dict)  # compiled shader → why
    changed: tuple[str, ...] = ()  # files written or removed, relative to the output

    @property
    def cached(self) -> int:
        return self.shaders - self.compiled


def _to_stderr(diagnostic: Diagnostic) -> None:
    print(diagnostic, file=sys.stderr, flush=True)


class Listener(NamedTuple):
    """Hears of things while they happen."""

    say: Callable[[Diagnostic], None] = _to_stderr
    start: Callable[[int], None] = lambda shaders: None
    tick: Callable[[], None] = lambda: None
    read: Callable[[list[str]], None] = lambda paths: None  # all that was read or looked for
