"""What every device of a Vulkan version has, whether or not a profile lists it."""

from __future__ import annotations

from .hardware import LIMITS, MESH_LIMITS, QUAD_STAGES, SUBGROUP_LIMITS, SUBGROUP_STAGES
from .vulkan_tables import EXTENSIONS, PROMISES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

# vk.xml holds no limits or properties. These follow the specification's "Required Limits".
LEAST_LIMITS = {**LIMITS, **MESH_LIMITS, **SUBGROUP_LIMITS}
_RAISED_BY_1_4 = {
    "maxBoundDescriptorSets": 7,
    "maxComputeWorkGroupInvocations": 256,
    "maxComputeWorkGroupSize[0]": 256,
    "maxComputeWorkGroupSize[1]": 256,
    "maxPerStageDescriptorUniformBuffers": 15,
    "maxPushConstantsSize": 256,
}
_PROPERTIES = {
    "VK_VERSION_1_1": "VK_SUBGROUP_FEATURE_BASIC_BIT",
    "VK_VERSION_1_4": "shaderSignedZeroInfNanPreserveFloat16 shaderSignedZeroInfNanPreserveFloat32",
    "shaderSubgroupRotate": "VK_SUBGROUP_FEATURE_ROTATE_BIT",
    "shaderSubgroupRotateClustered": "VK_SUBGROUP_FEATURE_ROTATE_CLUSTERED_BIT",
}


def guaranteed_limits(minor: int, listed: dict[str, int]) -> dict[str, int]:
    limits = {**LEAST_LIMITS, **dict.fromkeys((*SUBGROUP_STAGES, QUAD_STAGES), 0), **listed}
    if minor >= 4:
        for name, least in _RAISED_BY_1_4.items():
            # Less than any version allows is no leftover from an older profile: it is meant.
            if limits[name] >= LEAST_LIMITS[name]:
                limits[name] = max(limits[name], least)
    return limits


def guaranteed_features(minor: int, listed: Collection[str]) -> set[str]:
    """The features that follow from the version and from the listed features and extensions."""
    given = {*listed, *(f"VK_VERSION_1_{each}" for each in range(minor + 1))}
    known = set(given)
    rules = [*PROMISES.items(), *_PROPERTIES.items()]
    while True:
        due = {
            feature
            for conditions, features in rules
            if known.issuperset(conditions.split())
            for feature in features.split()
        }
        if due <= known:
            return known - given
        known |= due


def signs_of_extension(name: str) -> tuple[int | None, list[str]]:
    """The Vulkan 1.x that includes an extension, and the features that only it brings."""
    _, minor, _, features = EXTENSIONS.get(name, (True, None, (), ""))
    return minor, features.split()
