"""An entry of the tuning file."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import Location

TUNING_FORMAT = 1


class Tuned(NamedTuple):
    """A measured winner, valid while it and the shader that it agreed with keep their SPIR-V."""

    op: str
    device: str
    key: str
    shader: str
    digest: str
    reference: str  # empty in an entry that was written by hand
    reference_digest: str
    where: Location
