"""`<name>_vulkan.h`: the glue to Vulkan, with the tables that drive it."""

from __future__ import annotations

from typing import Any

from shadergen.emit.text import render
from shadergen.khronos import enabling
from shadergen.khronos.vulkan import EXTENSIONS
from shadergen.registry import hardware
from shadergen.registry.vulkan_tables import PROPERTY_FLAGS, SUBGROUP_BITS


def header(common: dict[str, Any]) -> bytes:
    return render(
        "vulkan.h",
        hardware=hardware,
        enabling=enabling,
        extensions=[_extension(name) for name, each in EXTENSIONS.items() if each.of_device],
        property_flags=PROPERTY_FLAGS,
        subgroup_bits=SUBGROUP_BITS,
        most_words=max(len(each.words) for each in (*enabling.FEATURES, *enabling.PROPERTIES)),
        **common,
    )


def _extension(name: str) -> tuple[str, int, str]:
    """Its name, the version that includes it, and its choices of dependencies."""
    choices = [
        [each for each in map(_for_a_device, choice) if each] for choice in EXTENSIONS[name].depends
    ]
    depends = "|".join(map(" ".join, choices)) if all(choices) else ""
    return name, enabling.included_since(name), depends


def _for_a_device(name: str) -> str:
    """Empty if Vulkan 1.1 has it, or if it is the instance's, which is the user's to make."""
    of_instance = name in EXTENSIONS and not EXTENSIONS[name].of_device
    return "" if of_instance or enabling.included_since(name) <= 1 else name
