"""What a build tells its caller."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic


class Result(NamedTuple):
    output: Path
    shaders: int
    compiled: int
    diagnostics: tuple[Diagnostic, ...]
    reasons: Mapping[str, str]  # compiled shader → why
    changed: tuple[str, ...]  # files written or removed, relative to the output

    @property
    def cached(self) -> int:
        return self.shaders - self.compiled
