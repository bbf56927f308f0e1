"""One source that a compiler was asked to compile."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from shadergen.diagnostics import Location
from shadergen.inputs.routes import absolute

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
    entry: str = ""  # the function that it compiles, where a source can have several
    as_text: str = ""  # the flag that asks for the SPIR-V as C text
    variable: str = ""  # the name that it gives the array in that text
    words: tuple[str, ...] = ()  # its arguments, less the sources and those about outputs
    where: Location | None = None

    @property
    def meaning(self) -> Hashable:
        """Equal for calls that differ only in how they are spelled."""
        bare = self._replace(words=(), where=None, directory="", program="")
        return tuple({**bare._asdict(), "macros": frozenset(self.macros.items())}.values())


def code_in(output: bytes, call: Call) -> bytes:
    """The SPIR-V in what a call wrote, which may be C text."""
    if not call.as_text:
        return output
    words = re.findall(rb"\b0x([0-9a-fA-F]{8})", output)
    return b"".join(int(word, 16).to_bytes(4, "little") for word in words)


def program_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].lower().removesuffix(".exe")


def resolve(directory: str, path: str) -> str:
    """The absolute path of what a program in `directory` opens: `..` leaves a link's target."""
    return path if path == STREAM else absolute(os.path.join(directory, path))
