"""A shader on its way through the build: rendered, compiled, then linked into a registry."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.values import to_json
from shadergen.model.variants import BOOKKEEPING, Registration, Variant
from shadergen.portable.interface import Interface


class Text(NamedTuple):
    """Rendered text that knows where each of its lines came from."""

    text: str
    locate: Callable[[int], Location]
    counts_bindings: bool = False  # it called next_binding()


@dataclass(frozen=True, eq=False)
class Staged:
    """A file as the compiler sees it: its includes name other staged files.

    `faults` holds the lines that were replaced by `#error`, and what to tell the user if the
    preprocessor reaches them.
    """

    name: str
    label: str
    text: str
    digest: str
    locate: Callable[[int], Location]
    faults: Mapping[int, Callable[[], Diagnostic]] = field(default_factory=dict)


class Flags(NamedTuple):
    stage: str
    target_env: str
    optimize: str = "none"
    debug: bool = False


class Job(NamedTuple):
    """All that one compilation reads."""

    source: Staged
    headers: tuple[Staged, ...]
    flags: Flags


class Message(NamedTuple):
    """One thing that the compiler said about a staged file."""

    severity: str
    text: str
    file: str = ""
    line: int = 0
    code: str = ""  # of its diagnostic
    hint: str = ""


class Outcome(NamedTuple):
    spirv: bytes | None
    messages: tuple[Message, ...] = ()
    interface: str = ""  # as JSON; many variants share one, and it is parsed once
    digest: str = ""  # of the SPIR-V
    interrupted: bool = False  # the failure says nothing about the shader: a time-out, a kill


class Comment(NamedTuple):
    """What the ShaderInfo comment says."""

    registrations: tuple[Registration, ...] = ()
    tile_size: tuple[int, ...] | None = None
    weight_storage: str | None = None
    bias_storage: str | None = None
    metadata: Mapping[str, str] = {}


class Rendered(NamedTuple):
    variant: Variant
    glsl: str
    comment: Comment
    registrations: tuple[Registration, ...]
    job: Job
    subgroup_size: int


@dataclass(frozen=True, eq=False)
class Shader:
    rendered: Rendered
    spirv: bytes
    digest: str
    interface: Interface
    interface_json: str

    @property
    def variant(self) -> Variant:
        return self.rendered.variant

    @property
    def name(self) -> str:
        return self.rendered.variant.name

    @cached_property
    def params(self) -> dict[str, Any]:
        given = self.variant.params
        return {key: to_json(given[key]) for key in given if key not in BOOKKEEPING}
