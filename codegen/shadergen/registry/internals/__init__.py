"""What shadergen's own packages may ask of a registry, beyond what its users can.

The objects may come from a generated package, whose classes are its own copies and may be as old
as the first release. So this is a set of functions, and the only code that knows which private
names those copies have. If one is renamed, the function here must go on accepting the old name.

It is a folder because every module beside it is copied into the generated packages.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from shadergen.registry.device import DeviceProfile
from shadergen.registry.interface import Binding, Interface
from shadergen.registry.registry import Registry, ShaderInfo


def interface_of(shader: ShaderInfo) -> Interface:
    """With today's fields and methods, whatever the age of the package."""
    if not hasattr(shader._interface, "array_bounds"):
        fields = dict(vars(shader._interface))
        fields["bindings"] = tuple(Binding(**vars(each)) for each in shader.bindings)
        shader._interface = Interface(**fields)
    return shader._interface


def subgroup_size_of(shader: ShaderInfo) -> int:
    """0 if it asks for none, or if its package is too old to say."""
    return getattr(shader, "subgroup_size", 0)


def digest_of(shader: ShaderInfo) -> str:
    """The digest of its SPIR-V."""
    return str(shader._record["digest"])


def overrides_of(registry: Registry) -> Mapping[str, str]:
    """op → shader, as set at run time. The mapping is live: it shows later changes too."""
    return registry._overrides


def op_definitions(registry: Registry) -> dict[str, Any]:
    """Each op's definition by name, in the form that `Op.from_json` reads."""
    return dict(registry._section("ops"))


def profiles_of(registry: Registry) -> dict[str, DeviceProfile]:
    """The device profiles of the settings that it was built with."""
    return {name: DeviceProfile(**each) for name, each in registry._section("profiles").items()}


def trace_lookup(
    registry: Registry,
    op: str,
    tags: tuple[str, ...],
    device: DeviceProfile | None,
    sizes: Mapping[str, int | None] | None = None,
) -> tuple[str | None, list[tuple[str, str, str]]]:
    """The winner, if any, and each candidate as (key, shader, why it lost or ""), best first."""
    if not hasattr(registry, "_cases"):  # the first release tuned for all sizes at once
        return registry._decide(op, tags, device)
    return registry._decide(op, tags, device, sizes)


def described(registry: Registry, name: str) -> ShaderInfo:
    """Also a shader that --used has dropped, which has no code."""
    return getattr(registry, "_described", registry.shader)(name)


def is_dropped(registry: Registry, name: str) -> bool:
    return name in getattr(registry, "_dropped", ())


def holds_text(registry: Registry) -> bool:
    """Whether its shaders are WGSL."""
    return any(getattr(registry.shader(name), "source", None) for name in registry.names()[:1])


def tuned_cases(
    registry: Registry, ops: Collection[str], device: str
) -> list[tuple[Mapping[str, int], list[str]]]:
    """The sizes and the ranking of each case of these ops, if the sizes can make a difference."""
    rows = registry._section("cases") if hasattr(registry, "_cases") else []
    cases = [(row[3], row[4]) for row in rows if row[0] in ops and row[1] == device]
    return cases if any(ranking != cases[0][1] for _, ranking in cases) else []
