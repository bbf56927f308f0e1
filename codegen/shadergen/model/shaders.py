"""A built shader, as plain data that can be stored."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from shadergen.diagnostics import Location
from shadergen.model.variants import Registration
from shadergen.registry.interface import Interface, read_interface
from shadergen.storage import digest


class Shader(NamedTuple):
    name: str
    template: str
    stage: str  # as the registry names it: compute, vertex, ...
    params: Mapping[str, Any]
    axes: tuple[str, ...]
    metadata: Mapping[str, str]
    tile_size: tuple[int, ...] | None
    weight_storage: str | None
    bias_storage: str | None
    subgroup_size: int
    interface_json: str
    digest: str  # of its SPIR-V
    size: int
    path: str  # of its template
    where: Location  # of its variant
    registrations: tuple[Registration, ...]
    language: str = "glsl"
    is_text: bool = False  # its code
    tags: tuple[str, ...] = ()  # these two as its variant has them
    features: Mapping[str, bool] = {}
    is_dropped: bool = False  # by --used: it is linked, and not written

    @property
    def interface(self) -> Interface:
        return parse_interface(self.interface_json)

    @property
    def layout(self) -> str:
        """A digest of all that a running app has relied on, and that new code must keep."""
        told = self.params, self.metadata, self.tile_size, self.weight_storage, self.bias_storage
        return digest(f"{self.stage} {self.subgroup_size} {told} {self.interface_json}")[:16]

    @property
    def surface(self) -> Shader:
        """Without its code and its places: what the tables of a registry show."""
        return self._replace(digest="", size=0, path="", where=Location(""), registrations=())


class ShaderTable(NamedTuple):
    """The shaders of a build, and the table that leads to them."""

    shaders: Mapping[str, Shader]
    table: Mapping[str, Mapping[str, str]]  # op → key → shader, sorted


@lru_cache(maxsize=4096)  # many variants share one
def parse_interface(text: str) -> Interface:
    return read_interface(json.loads(text))


def encode_shaders(shaders: Iterable[Shader]) -> bytes:
    return json.dumps(list(shaders)).encode()


def decode_shaders(data: bytes | str) -> list[Shader]:
    return msgspec.convert(json.loads(data), list[Shader])
