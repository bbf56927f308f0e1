"""Says more of why a key lost than the registry can, which lacks the list of all features."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from shadergen.registry.device import DeviceProfile, spell_version
from shadergen.registry.dispatch import OVERRIDE, TUNED, asked_tags, split_tags
from shadergen.registry.interface import Interface

Verdict = tuple[str, str, str]  # key, shader, why it lost or ""


def name_missing_features(
    verdicts: Sequence[Verdict], tags: Sequence[str], device: DeviceProfile | None
) -> list[Verdict]:
    """A tag that is a feature comes from the device, so it is not the caller who left it out."""
    if device is None:
        return list(verdicts)
    asked, features = set(asked_tags(tags, device)), _features_by_tag()
    result = []
    for key, shader, why in verdicts:
        unasked = _unasked(key, asked)
        if unasked and all(tag in features for tag in unasked):
            why = f"the device lacks {', '.join(features[tag] for tag in unasked)}"
        result.append((key, shader, why))
    return result


def version_hint(
    verdicts: Sequence[Verdict],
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
