"""What becomes of a build's units: an output folder, WGSL headers, or for a shard nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from shadergen.builder.listener import Listener
from shadergen.builder.record import BuildRecord, Context
from shadergen.builder.tools import Toolset
from shadergen.diagnostics import Report
from shadergen.inputs.pairing import Pairing
from shadergen.inputs.project import Project
from shadergen.model.result import Traffic
from shadergen.model.units import Reads, ShaderCode, Unit
from shadergen.store.local import Store
from shadergen.workers.pool import Pool

Contents = Mapping[str, tuple[bytes, bytes]]  # shader → its rendered source and its code


class Build(NamedTuple):
    """What every step of one build works with."""

    project: Project
    tools: Toolset
    store: Store
    pool: Pool
    listener: Listener
    report: Report
    afterwards: ExitStack  # for what need not be done before the result is given


class BuiltUnits(NamedTuple):
    """The units of all templates, and what it took to bring them up to date."""

    units: Sequence[Unit]
    contents: Contents = {}  # of the shaders whose files are not in the output already
    reasons: Mapping[str, str] = {}  # each shader that no cache had → why
    remote: Traffic | None = None
    workers: int = 0  # of a cluster


class Ending:
    """This one is a shard's, which only fills the caches."""

    links = False
    stored = BuildRecord()  # of the last build, whatever that was made with
    last = BuildRecord()  # what may be reused of it
    signatures: Mapping[str, int | None] = {}  # of the finished outputs, by path

    def begin(self, build: Build, context: Context) -> BuildRecord:
        self.build = build
        return self.last

    def has(self, code: ShaderCode) -> bool:
        """Whether all that it needs of a shader of the last build is still there."""
        return True

    def adjusted(self, pairing: Pairing) -> Pairing:
        return pairing

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        """Gives the files written or removed. With a store that may not write, it only checks."""
        return ()

    def close(self) -> None:
        pass
