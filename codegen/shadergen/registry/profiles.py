"""Reads the JSON in which Vulkan's tools describe a device."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from .guarantees import guaranteed_features, guaranteed_limits
from .hardware import VENDORS, read_version
from .offers import all_of, one_of, read_offer, whole_number

# Tools name a profile so when it is all that one device reported, and not a promise about many.
_REPORTS = ("VP_VULKANINFO_", "VP_GPUINFO_", "VP_SHADERGEN_")

# Gives the parsed files in which the profile of this name may be.
Beside = Callable[[str], Iterable[Any]]


def read_profile(
    source: str | os.PathLike[str] | Mapping[str, Any],
    profile: str | None,
    beside: Beside = lambda name: (),
) -> dict[str, Any]:
    """The arguments of a DeviceProfile. Raises ValueError for any other kind of JSON."""
    if isinstance(source, (str, os.PathLike)):
        beside = partial(_files_beside, os.path.abspath(source))
        source = _load(source)
    try:
        data = _without_nulls(source)
        return _read(data, profile, beside) if "profiles" in data else _read_flat(data)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        missing = f": it has no {error}" if isinstance(error, KeyError) else ""
        message = f"this is neither `vulkaninfo --json` output nor a Vulkan profile{missing}"
        raise ValueError(message) from None


def paths_beside(path: str, profile: str) -> Iterator[str]:
    """Where to look for a profile: in the file of its name, then in the most alike names."""
    folder, expected = os.path.dirname(path), f"{os.path.basename(profile)}.json"

    def likeness(name: str) -> int:
        return sum(a == b for a, b in zip(name, expected, strict=False))

    yield os.path.join(folder, expected)
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if name.endswith(".json") and name != expected]
        names.sort(key=lambda name: (-likeness(name), name))
        yield from (os.path.join(folder, name) for name in names)


def _load(path: str | os.PathLike[str]) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


def _files_beside(path: str, profile: str) -> Iterator[Any]:
    for candidate in filter(os.path.isfile, paths_beside(path, profile)):
        try:
            yield _load(candidate)
        except (OSError, ValueError, RecursionError) as error:
            if os.path.basename(candidate) == f"{profile}.json":  # others need not be profiles
                raise ValueError(f"cannot read {candidate}: {error}") from None


def _without_nulls(data: Any) -> Any:
    """A member that is null says no more than one that is left out."""
    if not isinstance(data, Mapping):
        return data
    return {key: _without_nulls(value) for key, value in data.items() if value is not None}


def _read_flat(data: Any) -> dict[str, Any]:
    """vulkaninfo before 1.3 wrote the structures at the top level."""
    version = data["VkPhysicalDeviceProperties"].get("apiVersion")
    block = {
        "features": {key: value for key, value in data.items() if "Features" in key},
        "properties": {key: value for key, value in data.items() if "Properties" in key},
    }
    features, _, limits = read_offer(block)
    if version is not None:
        limits["apiVersion"] = _version(version)
    listed = data.get("ArrayOfVkExtensionProperties")
    extensions = None if listed is None else [str(item["extensionName"]) for item in listed]
    return {"features": features, "limits": limits, "extensions": extensions, **_identity([block])}


def _read(data: Any, profile: str | None, beside: Beside) -> dict[str, Any]:
    profiles = data["profiles"]
    if profile is None and len(profiles) == 1:
        profile = next(iter(profiles))
    if profile is None or profile not in profiles:
        raise ValueError(f"name one of the file's profiles: {', '.join(profiles)}")
    lineage: dict[str, Any] = {}
    _add_lineage(lineage, (profile,), data, beside)

    blocks, offers, versions = [], [], []
    for name, file in lineage.items():
        entry = file["profiles"][name]
        if "api-version" in entry:
            versions.append(_version(entry["api-version"]))
        for item in entry["capabilities"]:
            if isinstance(item, str):
                blocks.append(file["capabilities"][item])
                offers.append(read_offer(blocks[-1]))
            else:
                offers.append(one_of([read_offer(file["capabilities"][one]) for one in item]))
    features, extensions, limits = all_of(offers)
    result = {"features": features, "extensions": extensions, **_identity(blocks)}
    if not profile.startswith(_REPORTS):
        minor = max(versions, default=0) >> 12 & 1023
        limits = guaranteed_limits(minor, limits)
        result["guaranteed"] = guaranteed_features(minor, features | extensions)
    if versions:
        limits["apiVersion"] = max(versions)
    return {**result, "limits": limits}


def _add_lineage(
    lineage: dict[str, Any], chain: tuple[str, ...], file: Any, beside: Beside
) -> None:
    """Note the file of the last profile of `chain`, after those of all that it builds on."""
    for parent in file["profiles"][chain[-1]].get("profiles", []):
        if parent in chain:
            raise ValueError(f"a profile builds on itself: {' → '.join([*chain, parent])}")
        if parent not in lineage:
            home = file if parent in file["profiles"] else _find(parent, beside)
            _add_lineage(lineage, (*chain, parent), home, beside)
    lineage[chain[-1]] = file


def defines(file: Any, profile: str) -> bool:
    # A file without capabilities only configures the tool that makes profiles.
    has_blocks = isinstance(file, dict) and "capabilities" in file
    return has_blocks and isinstance(file.get("profiles"), dict) and profile in file["profiles"]


def _find(profile: str, beside: Beside) -> Any:
    for file in beside(profile):
        if defines(file, profile):
            return _without_nulls(file)
    raise ValueError(
        f"it builds on the profile {profile}, which is not in the same file or in one beside it"
    )


def _version(value: Any) -> int:
    return value if isinstance(value, int) else read_version(str(value))


def _identity(blocks: list[Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for block in blocks:
        device = block.get("properties", {}).get("VkPhysicalDeviceProperties", {})
        if "deviceName" in device:
            result["name"] = str(device["deviceName"])
        if device.get("deviceType") in (4, "VK_PHYSICAL_DEVICE_TYPE_CPU"):
            result["vendor"] = "cpu"
        elif "vendorID" in device:
            result["vendor"] = VENDORS.get(whole_number("vendorID", device["vendorID"]))
    return result
