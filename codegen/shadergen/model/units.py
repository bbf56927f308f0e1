"""What a build keeps of each template and of the link step, so that the next can reuse them."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.variants import Template

# Sections of every unit. Each output format adds one of its own.
VARIANTS = "variants"  # the name and the place of each, also of those that --only drops
SHADERS = "shaders"  # its Shader records
INPUTS = "inputs"  # what the compilation of each depended on, for --explain
FINDINGS = "findings"  # the diagnostics of its variants; only a unit that has some has it


class Reads(NamedTuple):
    """All that a step asked of the file system. The step is current while the answers hold."""

    digests: dict[str, str | None]  # file → its content; None if it could not be read
    found: dict[str, str | None]  # a place where a file was looked for → the file
    named: dict[str, list[str]]  # a header's bare name → the headers that have it

    @classmethod
    def empty(cls) -> "Reads":
        return cls({}, {}, {})

    def include(self, other: "Reads") -> None:
        self.digests.update(other.digests)
        self.found.update(other.found)
        self.named.update(other.named)


class Source(NamedTuple):
    """A template, and the params entry that names it if there is one."""

    template: Template
    params_file: str = ""  # or the database of compiler calls
    entry: str = ""  # its key; or a digest of the calls


class ShaderCode(NamedTuple):
    """What an edit of a shader's body changes."""

    shader: str
    digest: str  # of its SPIR-V
    size: int
    source_digest: str  # of its rendered source; empty if it has none
    language: str
    key: str  # of its code in the cache


class Unit(NamedTuple):
    """All that a build made of one template."""

    source: Source
    reads: Reads
    declared: int  # variants that its params ask for, before any is excluded
    where: Location  # of those params
    codes: list[ShaderCode]  # of the shaders that were built, by name
    surface: str  # a digest of all that the registry says of its shaders, but for their code
    places: str  # a digest of their registrations, and of where each is defined
    diagnostics: list[Diagnostic]
    # Large or rarely needed data, each decoded only by the stage that wrote it.
    sections: Mapping[str, bytes]
    # The headers whose comments cannot change it, each with a digest of its code alone.
    bare_headers: Mapping[str, str] = {}
    provisional: bool = False  # a tool broke down or a file was being saved: it is never current

    def section(self, name: str) -> bytes:
        return zlib.decompress(self.sections[name])


def pack_sections(sections: Mapping[str, bytes]) -> dict[str, bytes]:
    """They repeat themselves so much that packing costs less than reading and writing them."""
    return {name: zlib.compress(data, 1) for name, data in sections.items()}


class Catalog(NamedTuple):
    """What linking makes of all units together, in the form that the outputs have."""

    key: str  # a digest of what it saw of the units
    reads: Reads
    measured: dict[str, str | None]  # the SPIR-V of each shader that the tuning file names
    table: dict[str, dict[str, str]]  # op → key → shader, sorted
    tuned: list[list[str]]  # op, device, key, shader
    cases: list[list[Any]]  # op, device, key, sizes, the shaders from best to worst
    ops: dict[str, Any]
    profiles: dict[str, Any]
    coverage: dict[str, list[str]]  # op → the tags that it must serve
    diagnostics: list[Diagnostic]
    features: dict[str, str] = {}  # tag → feature, for the tags of the table that are features
    programs: dict[str, Any] = {}  # name → its "tags", "variants" by key, and "why" it lacks any
    # What --used has dropped: the "shaders" in JSON, and the whole "table" of each op that had one.
    dropped: dict[str, Any] = {}


class Scan(NamedTuple):
    """What a source's text says about its kind."""

    has_version: bool  # or its language needs none
    has_main: bool  # or another entry point
    includes: tuple[str, ...]  # as written

    def is_bare(self, path: str) -> bool:
        """Whether it has no sign of being a shader, and an ending that a header may have."""
        may_be_header = path.lower().endswith((".glsl", ".slang", ".slangt"))
        return may_be_header and not (self.has_version or self.has_main)


class Survey(NamedTuple):
    """What pairing templates with params learned of each file, after that file's digest."""

    scans: dict[str, list[Any]]  # a source or header → its digest, and its Scan
    entries: dict[str, list[Any]]  # a params file → its digest, and an outline of its entries


class Written(NamedTuple):
    """The output folder as a build left it."""

    listing: str  # a copy of the folder's list of its files
    signatures: dict[str, int]
    layouts: dict[str, dict[str, list[int]]]  # file → the key of each piece → its offset and size
