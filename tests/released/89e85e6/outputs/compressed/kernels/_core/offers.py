"""What one block of a profile's JSON says that a device has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .hardware import ALL_LIMITS, QUAD_STAGES, SUBGROUP_STAGES
from .vulkan_tables import PROPERTY_FLAGS, RENAMED_FEATURES, SUBGROUP_BITS

_SUBGROUP_KEYS = ("supportedOperations", "subgroupSupportedOperations")
_TRUE = (True, "true")
_COMPUTE = 5  # its bit in a mask of stages
# A bit's present name comes before its aliases in the table.
_SUBGROUP_NAMES = {bit: name for name, bit in reversed(SUBGROUP_BITS.items())}


class Offer(NamedTuple):
    features: set[str]
    extensions: set[str]
    limits: dict[str, int]


def whole_number(name: str, value: Any) -> int:
    """Tools also write 128 as 128.0, "128" or "0x80"."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    try:
        return int(str(value), 0)
    except ValueError:
        raise ValueError(f"{name} must be a whole number, not {value!r:.80}") from None


def _subgroup_features(mask: int) -> list[str]:
    return [name for bit, name in sorted(_SUBGROUP_NAMES.items()) if mask >> bit & 1]


def read_offer(block: Any) -> Offer:
    offer = Offer(set(), set(map(str, block.get("extensions", ()))), {})
    for name, struct in _structs(block, "features"):
        renamed = RENAMED_FEATURES.get(name, {})
        members = struct.get("features", struct)
        offer.features.update(renamed.get(key, key) for key, on in members.items() if on in _TRUE)
    for name, struct in _structs(block, "properties"):
        offer.features.update(_features_among_properties(struct))
        # NVIDIA's own mesh shaders have limits of the same names.
        if name != "VkPhysicalDeviceMeshShaderPropertiesNV":
            offer.limits.update(_limits(struct))
    return offer


def all_of(offers: Iterable[Offer]) -> Offer:
    """What a device has if it meets every one of these."""
    total = Offer(set(), set(), {})
    for offer in offers:
        total.features.update(offer.features)
        total.extensions.update(offer.extensions)
        for name, value in offer.limits.items():
            best = min if name.startswith("min") else max
            total.limits[name] = best(total.limits.get(name, value), value)
    return total


def one_of(offers: Sequence[Offer]) -> Offer:
    """What a device has whichever of these it meets."""
    limits = {}
    for name in offers[0].limits:
        if all(name in offer.limits for offer in offers):
            worst = max if name.startswith("min") else min
            limits[name] = worst(offer.limits[name] for offer in offers)
    return Offer(
        set.intersection(*(offer.features for offer in offers)),
        set.intersection(*(offer.extensions for offer in offers)),
        limits,
    )


def _structs(block: Any, section: str) -> list[tuple[str, Any]]:
    return [item for item in block.get(section, {}).items() if isinstance(item[1], dict)]


def _features_among_properties(struct: Any) -> list[str]:
    found = [name for name in PROPERTY_FLAGS if struct.get(name) in _TRUE]
    for operations in (struct[key] for key in _SUBGROUP_KEYS if key in struct):
        if isinstance(operations, int):
            found += _subgroup_features(operations)
        else:
            found += (_SUBGROUP_NAMES.get(SUBGROUP_BITS.get(n, -1), str(n)) for n in operations)
    return found


def _limits(struct: Any) -> dict[str, int]:
    members = struct.get("limits", struct)
    limits = {}
    for name in ALL_LIMITS:
        # "maxComputeWorkGroupSize[0]" is the first item of a list in the JSON.
        key, _, index = name.rstrip("]").partition("[")
        if key in members:
            value = members[key][int(index)] if index else members[key]
            limits[name] = max(0, whole_number(name, value))
    if not _has_stage(
        members.get("requiredSubgroupSizeStages", 1 << _COMPUTE), _COMPUTE, "COMPUTE"
    ):
        limits["maxSubgroupSize"] = 0  # it has several sizes, but a pipeline cannot choose
    for key in members.keys() & {"supportedStages", "subgroupSupportedStages"}:
        for name, (bit, stage) in SUBGROUP_STAGES.items():
            limits[name] = int(_has_stage(members[key], bit, stage))
    for key in members.keys() & {"quadOperationsInAllStages", QUAD_STAGES}:
        limits[QUAD_STAGES] = int(members[key] in _TRUE)
    return limits


def _has_stage(stages: Any, bit: int, stage: str) -> bool:
    """`stages` is a mask, or the names of its bits."""
    if isinstance(stages, int):
        return bool(stages >> bit & 1)
    if "VK_SHADER_STAGE_ALL" in stages or (bit < 5 and "VK_SHADER_STAGE_ALL_GRAPHICS" in stages):
        return True
    return any(name.startswith(f"VK_SHADER_STAGE_{stage}_BIT") for name in stages)
