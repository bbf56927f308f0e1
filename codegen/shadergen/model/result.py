"""What a build tells its caller."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic
from shadergen.model.settings import Shard


class Traffic(NamedTuple):
    """How many shaders a remote cache gave to a build, and how many it took."""

    fetched: int = 0
    stored: int = 0


class Result(NamedTuple):
    output: Path
    shaders: int
    compiled: int
    diagnostics: tuple[Diagnostic, ...]
    reasons: Mapping[str, str]  # compiled shader → why
    changed: tuple[str, ...]  # files written or removed, relative to the output
    remote: Traffic | None = None
    workers: int = 0  # of a cluster, that compiled something
    shard: Shard | None = None  # then `shaders` are its share, and the output is untouched
    signatures: Mapping[str, int | None] = {}  # for a stamp; none if they could not tell enough

    @property
    def cached(self) -> int:
        return self.shaders - self.compiled

    def repeated(self) -> "Result":
        """That of the same build again."""
        remote = self.remote and Traffic()
        return self._replace(compiled=0, reasons={}, changed=(), remote=remote, workers=0)
