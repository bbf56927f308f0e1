"""A compiler, and the processes of it that a build or a watcher keeps."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.model.jobs import Flags
from shadergen.model.settings import Settings
from shadergen.toolchain.find import Compiler


class Session:
    compiler: Compiler

    def use(self, compiler: Compiler, settings: Settings) -> None:
        """Each build says so first, since its compiler may be another than the last build's."""
        self.compiler = compiler

    def warm_up(self, expected: Mapping[Flags, int]) -> None:
        """Start compilers for about this many jobs with each set of flags."""

    def close(self) -> None:
        """End every process."""
