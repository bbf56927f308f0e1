"""SPIR-V's opcodes, and what Vulkan asks of a device for each capability and extension."""

from __future__ import annotations

from typing import Literal, NamedTuple

from shadergen.khronos import spirv_tables


class Way(NamedTuple):
    """One thing that allows a capability or a SPIR-V extension. Any one of its ways will do.

    A property is named by its member, or by its bit (`VK_SUBGROUP_FEATURE_VOTE_BIT`), and a
    profile lists it among the features. A version is spelled `VK_VERSION_1_2`.
    """

    kind: Literal["feature", "property", "extension", "version"]
    name: str
    requires: tuple[str, ...]  # versions and extensions, any of which brings the feature


class Capability(NamedTuple):
    name: str
    ways: tuple[Way, ...]  # none if Vulkan does not allow it
    implies: tuple[str, ...]  # the capabilities that it declares with itself


class Opcode(NamedTuple):
    name: str
    category: str  # the grammar's class: Atomic, Non-Uniform, Type-Declaration, ...
    has_type: bool
    has_result: bool


def _ways(rows: tuple[tuple[object, ...], ...]) -> tuple[Way, ...]:
    return tuple(map(Way._make, rows))


CAPABILITIES = {
    number: Capability(name, _ways(ways), implies)
    for number, (name, ways, implies) in spirv_tables.CAPABILITIES.items()
}
EXTENSIONS = {name: _ways(ways) for name, ways in spirv_tables.EXTENSIONS.items()}
OPCODES = {number: Opcode._make(row) for number, row in spirv_tables.OPCODES.items()}
