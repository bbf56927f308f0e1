"""One source that a compiler was asked to compile."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.diagnostics import Location

STREAM = "-"  # in place of a path: standard input or output


class Call(NamedTuple):
    """All paths are absolute."""

    tool: str  # its driver's name
    program: str
    directory: str
    source: str = ""
    output: str = ""
    macros: Mapping[str, str] = {}
    optimize: str = "default"
    debug: bool = False
    target_env: str = ""
    target_spv: str = ""
    stage: str = ""  # as a file ending, if a flag gave it
    include_dirs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # passed on as they are
    as_text: str = ""  # the flag that asks for the SPIR-V as C text
    words: tuple[str, ...] = ()  # its arguments, less the sources and those about outputs
    where: Location | None = None

    def means_the_same(self, other: Call) -> bool:
        same = {"words": (), "where": None, "directory": "", "program": ""}
        return {**self._asdict(), **same} == {**other._asdict(), **same}
