"""Reads the JSON in which Vulkan's tools describe a device."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

from .hardware import LIMITS, VENDORS

_SUBGROUP_KEYS = ("supportedOperations", "subgroupSupportedOperations")
SUBGROUP_OPERATIONS = [
    f"VK_SUBGROUP_FEATURE_{name}_BIT"
    for name in "BASIC VOTE ARITHMETIC BALLOT SHUFFLE SHUFFLE_RELATIVE CLUSTERED QUAD".split()
]


def subgroup_features(mask: int) -> list[str]:
    return [name for bit, name in enumerate(SUBGROUP_OPERATIONS) if mask >> bit & 1]


def read_profile(
    source: str | PathLike[str] | Mapping[str, Any], profile: str | None
) -> dict[str, Any]:
    """The arguments of a DeviceProfile. Raises ValueError for any other kind of JSON."""
    if isinstance(source, (str, PathLike)):
        with open(source, "rb") as file:
            source = json.load(file)
    try:
        return _read(_without_nulls(source), profile)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        missing = f": it has no {error}" if isinstance(error, KeyError) else ""
        message = f"this is neither `vulkaninfo --json` output nor a Vulkan profile{missing}"
        raise ValueError(message) from None


def _without_nulls(data: Any) -> Any:
    """A member that is null says no more than one that is left out."""
    if not isinstance(data, Mapping):
        return data
    return {key: _without_nulls(value) for key, value in data.items() if value is not None}


def _read(data: Any, profile: str | None) -> dict[str, Any]:
    if "profiles" not in data:  # vulkaninfo before 1.3 wrote the structures at the top level
        flat = {
            "features": {key: value for key, value in data.items() if "Features" in key},
            "properties": {key: value for key, value in data.items() if "Properties" in key},
        }
        return _merge([flat], data["VkPhysicalDeviceProperties"].get("apiVersion"))
    profiles = data["profiles"]
    if profile is None and len(profiles) == 1:
        profile = next(iter(profiles))
    if profile is None or profile not in profiles:
        raise ValueError(f"name one of the file's profiles: {', '.join(profiles)}")
    return _merge(list(_blocks(data, profile)), profiles[profile].get("api-version"))


def _blocks(data: Any, profile: str) -> Iterator[Any]:
    if profile not in data["profiles"]:
        raise ValueError(f"it builds on the profile {profile}, which is not in the same file")
    for parent in data["profiles"][profile].get("profiles", []):
        yield from _blocks(data, parent)
    for name in data["profiles"][profile]["capabilities"]:
        if isinstance(name, str):
            yield data["capabilities"][name]
        else:  # a device has one of these, so only what all of them share is promised
            shared = set.intersection(*(_features(data["capabilities"][one]) for one in name))
            yield {"features": {"": dict.fromkeys(shared, True)}}


def _structs(block: Any, section: str) -> list[Any]:
    return [struct for struct in block.get(section, {}).values() if isinstance(struct, dict)]


def _features(block: Any) -> set[str]:
    found: set[str] = set()
    for struct in _structs(block, "features"):
        members = struct.get("features", struct)
        found.update(name for name, on in members.items() if on in (True, "true"))
    for struct in _structs(block, "properties"):
        for operations in (struct[key] for key in _SUBGROUP_KEYS if key in struct):
            found.update(
                subgroup_features(operations) if isinstance(operations, int) else operations
            )
    return found


def _merge(blocks: list[Any], version: Any) -> dict[str, Any]:
    result: dict[str, Any] = {"features": set(), "limits": {}}
    limits = result["limits"]
    if version is not None:
        limits["apiVersion"] = version if isinstance(version, int) else str(version)
    for block in blocks:
        result["features"] |= _features(block)
        device = block.get("properties", {}).get("VkPhysicalDeviceProperties", {})
        if "deviceName" in device:
            result["name"] = str(device["deviceName"])
        if device.get("deviceType") in (4, "VK_PHYSICAL_DEVICE_TYPE_CPU"):
            result["vendor"] = "cpu"
        elif "vendorID" in device:
            result["vendor"] = VENDORS.get(device["vendorID"])
        for name in LIMITS:
            # "maxComputeWorkGroupSize[0]" is the first item of a list in the JSON.
            key, _, index = name.rstrip("]").partition("[")
            if (value := device.get("limits", {}).get(key)) is not None:
                limits[name] = max(limits.get(name, 0), value[int(index)] if index else value)
    return result
