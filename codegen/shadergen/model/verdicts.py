"""Says more of why a key lost than the look-up rule alone can."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from shadergen.registry.device import DeviceProfile, spell_version
from shadergen.registry.dispatch import OVERRIDE, TUNED, asked_tags, split_tags, why_unasked
from shadergen.registry.interface import Interface

KeyVerdict = tuple[str, str, str]  # key, shader, why it lost or ""


def name_missing_features(
    verdicts: Sequence[KeyVerdict], tags: Sequence[str], device: DeviceProfile | None
) -> list[KeyVerdict]:
    """For verdicts that were reached without knowing which tags are features."""
    if device is None:
        return list(verdicts)
    asked = set(asked_tags(tags, device))
    result = []
    for key, shader, why in verdicts:
        unasked = _unasked(key, asked)
        if any(tag in _features_by_tag() for tag in unasked):
            why = why_unasked(unasked, device, _features_by_tag())
        result.append((key, shader, why))
    return result


def version_hint(
    verdicts: Sequence[KeyVerdict],
    tags: Sequence[str],
    device: DeviceProfile | None,
    interface: Callable[[str], Interface],
) -> str:
    """Advice if a shader that was asked for is built for a later Vulkan than the device has."""
    if device is None or "apiVersion" not in device.limits:
        return ""
    asked, offered = set(asked_tags(tags, device)), device.limits["apiVersion"]
    for key, shader, _ in verdicts:
        if _unasked(key, asked):
            continue
        if (needed := dict(interface(shader).required_limits).get("apiVersion", 0)) > offered:
            return (
                f"{shader} is built for Vulkan {spell_version(needed)}; to build for this device, "
                f'set target_env = "vulkan{spell_version(offered)}" (--target-env)'
            )
    return ""


def _unasked(key: str, asked: set[str]) -> list[str]:
    return [] if key in (OVERRIDE, TUNED) else [t for t in split_tags([key]) if t not in asked]


@cache
def _features_by_tag() -> dict[str, str]:
    from shadergen.khronos.vulkan import FEATURE_NAMES

    return {name.lower(): name for name in FEATURE_NAMES}
