"""The device profiles of the settings."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from shadergen.diagnostics import Location, Report, fault, nearest, suggest
from shadergen.inputs.files import Files
from shadergen.model.features import FEATURE_NAMES
from shadergen.model.settings import Settings
from shadergen.registry.device import LIMITS, VENDORS, DeviceProfile

# Each key of a profile, and the types that its value may have.
_KEYS: dict[str, tuple[type, ...]] = {
    "file": (object,),
    "profile": (str,),
    "vendor": (str,),
    "features": (list, tuple, set),
    "limits": (dict,),
    "name": (str,),
}
_GPU_FAMILIES = {"arm": "mali", "qualcomm": "adreno", "imagination": "powervr", "img": "powervr"}


def load_profiles(settings: Settings, files: Files, report: Report) -> dict[str, DeviceProfile]:
    profiles = {}
    for name, entry in settings.profiles.items():
        with report.collecting():
            try:
                profiles[name] = _profile(entry, files)
            except ValueError as error:
                raise fault(f"profile {name}: {error}", settings.where("profiles", name)) from None
    return profiles


def read_json(path: str, files: Files) -> Any:
    try:
        return json.loads(files.read(path))
    except json.JSONDecodeError as error:
        raise fault(
            f"invalid JSON: {error.msg}", Location(path, error.lineno, error.colno)
        ) from None
    except (RecursionError, ValueError):
        raise fault(
            "invalid JSON: it is too deep or a number is too long", Location(path)
        ) from None


def profile_from_file(path: str, files: Files, name: str | None = None) -> DeviceProfile:
    data = read_json(path, files)
    try:
        return DeviceProfile.from_json(data if isinstance(data, dict) else {}, name)
    except ValueError as error:
        raise fault(str(error), Location(path)) from None


def _profile(entry: Mapping[str, Any], files: Files) -> DeviceProfile:
    """A file's profile, if one is named, with the entry's own keys laid over it."""
    for key, value in entry.items():
        if key not in _KEYS:
            raise ValueError(f"unknown key '{key}'; {suggest(key, _KEYS)}")
        if not isinstance(value, _KEYS[key]):
            raise ValueError(f"{key} cannot be {value!r}")
    base = DeviceProfile()
    if "file" in entry:
        base = profile_from_file(str(entry["file"]), files, entry.get("profile"))

    vendor = entry.get("vendor", base.vendor).lower()
    if vendor and vendor not in VENDORS.values():
        hint = suggest(_GPU_FAMILIES.get(vendor, vendor), VENDORS.values())
        raise ValueError(f"unknown vendor '{vendor}'; {hint}")
    features = [str(feature) for feature in entry.get("features", ())]
    for feature in features:
        if feature in FEATURE_NAMES or re.fullmatch(r"SpvCapability\d+", feature):
            continue
        # A feature of another kind may serve as a tag; a near miss of ours is a mistake.
        if meant := nearest(feature, FEATURE_NAMES, cutoff=0.88):
            raise ValueError(f"unknown feature '{feature}'; did you mean '{meant}'?")
    try:
        limits = DeviceProfile(limits=entry.get("limits")).limits
    except (TypeError, ValueError):
        raise ValueError('apiVersion must look like "1.1"') from None
    for key, value in limits.items():
        if f"{key}[0]" in LIMITS:
            raise ValueError(f"{key} must be a list of three numbers")
        if key not in (*LIMITS, "apiVersion"):
            raise ValueError(f"unknown limit '{key}'; {suggest(key, (*LIMITS, 'apiVersion'))}")
        if type(value) is not int:
            raise ValueError(f"{key} must be a whole number")
    name = entry.get("name", base.name)
    return DeviceProfile(vendor, [*base.features, *features], {**base.limits, **limits}, name)
