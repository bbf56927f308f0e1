"""A checked whole, ready to be written in any language."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.diagnostics import Location
from shadergen.model.ops import Op
from shadergen.model.shaders import Shader
from shadergen.portable.device import DeviceProfile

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


class Registry(NamedTuple):
    name: str
    shaders: Mapping[str, Shader]  # sorted by name
    table: Mapping[str, Mapping[str, str]]  # op → key → shader, sorted
    ops: Mapping[str, Op]
    tuned: tuple[Tuned, ...]
    profiles: Mapping[str, DeviceProfile]
    coverage: Mapping[str, tuple[str, ...]]  # op → the tags that it must serve
