"""The device profiles of the settings."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from shadergen.diagnostics import (
    BuildError,
    Location,
    Report,
    display,
    fault,
    nearest,
    some,
    suggest,
)
from shadergen.inputs.files import Files
from shadergen.languages.targets import Target
from shadergen.model.settings import Settings
from shadergen.registry.device import DeviceProfile
from shadergen.registry.hardware import VENDORS

# Each key of a profile, and the types that its value may have.
PROFILE_KEYS: dict[str, tuple[type, ...]] = {
    "file": (object,),
    "profile": (str,),
    "vendor": (str,),
    "features": (list, tuple, set),
    "extensions": (list, tuple, set),
    "limits": (dict,),
    "name": (str,),
}
_GPU_FAMILIES = {"arm": "mali", "qualcomm": "adreno", "imagination": "powervr", "img": "powervr"}


def load_profiles(
    settings: Settings, target: Target, files: Files, report: Report
) -> dict[str, DeviceProfile]:
    profiles = {}
    for name, entry in settings.profiles.items():
        with report.collecting():
            try:
                profiles[name] = _profile(entry, target, files, report)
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


def lines_of_key(key: str, text: str) -> list[int]:
    """Each line of a JSON text on which a member has this key: `json` keeps no positions."""
    before = re.split(rf'(?="{key}"\s*:)', text)[:-1]
    return list(accumulate((part.count("\n") for part in before), initial=1))[1:]


def profile_to_json(profile: DeviceProfile) -> dict[str, Any]:
    """The arguments that make it again."""
    return {
        key: sorted(value) if isinstance(value, frozenset) else value
        for key, value in vars(profile).items()
    }


def profile_from_file(
    path: str, files: Files, report: Report, name: str | None = None
) -> DeviceProfile:
    from shadergen.registry.profiles import defines, paths_beside, read_profile

    def beside(parent: str) -> Iterable[Any]:
        files.note_listing(os.path.dirname(path))
        homes = {}
        for candidate in filter(files.find, paths_beside(path, parent)):
            try:
                if defines(content := read_json(candidate, files), parent):
                    homes[candidate] = content
            except BuildError:
                if os.path.basename(candidate) == f"{parent}.json":  # others need not be profiles
                    raise
        if len(homes) > 1:
            used, *others = homes
            message = f"{parent} is also defined in {some(map(display, others))}; this one is used"
            report.warn(message, Location(used), "keep one, or move the others to another folder")
        return homes.values()

    data = read_json(path, files)
    try:
        return DeviceProfile(**read_profile(data if isinstance(data, dict) else {}, name, beside))
    except ValueError as error:
        raise fault(str(error), Location(path)) from None


def _profile(
    entry: Mapping[str, Any], target: Target, files: Files, report: Report
) -> DeviceProfile:
    """A file's profile, if one is named, with the entry's own keys laid over it."""
    for key, value in entry.items():
        if key not in PROFILE_KEYS:
            raise ValueError(f"unknown key '{key}'; {suggest(key, PROFILE_KEYS)}")
        if not isinstance(value, PROFILE_KEYS[key]):
            raise ValueError(f"{key} cannot be {value!r}")
    base = DeviceProfile(limits=target.default_limits())
    if "file" in entry:
        if not target.runs_ops:
            raise ValueError(f"a file is for Vulkan; for {target.api}, list features and limits")
        base = profile_from_file(str(entry["file"]), files, report, entry.get("profile"))

    vendor = entry.get("vendor", base.vendor).lower()
    if vendor and vendor not in VENDORS.values():
        hint = suggest(_GPU_FAMILIES.get(vendor, vendor), VENDORS.values())
        raise ValueError(f"unknown vendor '{vendor}'; {hint}")
    features = [str(feature) for feature in entry.get("features", ())]
    extensions = [str(extension) for extension in entry.get("extensions", ())]
    if features or extensions:
        _check_names(features, extensions, target)
    try:
        limits = DeviceProfile(limits=entry.get("limits")).limits
    except (TypeError, ValueError):
        raise ValueError('apiVersion must look like "1.1"') from None
    known = target.limit_names()
    for key, value in limits.items():
        if f"{key}[0]" in known:
            raise ValueError(f"{key} must be a list of three numbers")
        if key not in known:
            raise ValueError(f"unknown limit '{key}'; {suggest(key, known)}")
        if type(value) is not int:
            raise ValueError(f"{key} must be a whole number")
    says_extensions = "extensions" in entry or base.extensions is not None
    return DeviceProfile(
        vendor,
        [*base.features, *features],
        {**base.limits, **limits},
        entry.get("name", base.name),
        [*(base.extensions or ()), *extensions] if says_extensions else None,
        base.guaranteed,
    )


def _check_names(features: list[str], extensions: list[str], target: Target) -> None:
    """A name that the tables lack may be newer, or serve as a tag. A near miss is a mistake."""
    from shadergen.khronos.vulkan import EXTENSIONS

    for kind, names, known in (
        ("feature", features, target.feature_names()),
        ("extension", extensions, frozenset(EXTENSIONS)),
    ):
        for name in names:
            if name in known or re.fullmatch(r"SpvCapability\d+", name):
                continue
            if meant := nearest(name, known, cutoff=0.88):
                raise ValueError(f"unknown {kind} '{name}'; did you mean '{meant}'?")
