"""The public form of a build's result. Commands do without it: `dataclasses` is slow to import."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.diagnostics import Diagnostic


@dataclass(frozen=True)
class BuildResult:
    output: Path
    shaders: int
    compiled: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()
    reasons: Mapping[str, str] = field(default_factory=dict)  # compiled shader → why
    changed: tuple[str, ...] = ()  # files written or removed, relative to the output
    fetched: int = 0  # shaders that the remote cache gave; they count as cached
    stored: int = 0  # and that it took

    @property
    def cached(self) -> int:
        return self.shaders - self.compiled
