"""The shaders of a build, and the table that leads to them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.model.shaders import Shader


class Registry(NamedTuple):
    shaders: Mapping[str, Shader]
    table: Mapping[str, Mapping[str, str]]  # op → key → shader, sorted
