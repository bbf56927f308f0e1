"""SPIR-V's opcodes, and what Vulkan asks of a device for each capability and extension."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeVar

from shadergen.khronos import spirv_tables

Key = TypeVar("Key")


class Enable(NamedTuple):
    """One thing that allows a capability or a SPIR-V extension. Any one of them will do.

    A property is named by its member, or by its bit (`VK_SUBGROUP_FEATURE_VOTE_BIT`), and a
    profile lists it among the features. A version is spelled `VK_VERSION_1_2`.
    """

    kind: Literal["feature", "property", "extension", "version"]
    name: str
    requires: tuple[str, ...]  # versions and extensions, any of which brings the feature


class OpcodeFacts(NamedTuple):
    name: str
    category: str  # the grammar's class: Atomic, Non-Uniform, Type-Declaration, ...
    has_type: bool
    has_result: bool


def _enables(table: dict[Key, Any]) -> dict[Key, tuple[Enable, ...]]:
    return {key: tuple(map(Enable._make, rows)) for key, rows in table.items()}


CAPABILITIES = _enables(spirv_tables.CAPABILITIES)  # only those that Vulkan allows
EXTENSIONS = _enables(spirv_tables.EXTENSIONS)
# Most instructions have only ids as operands, so nothing needs to tell them apart. Those that give
# a value go without a name here, and those without a result are left out.
OPCODES = dict.fromkeys(spirv_tables.PLAIN_OPCODES, OpcodeFacts("", "", True, True))
OPCODES.update({number: OpcodeFacts._make(row) for number, row in spirv_tables.OPCODES.items()})
