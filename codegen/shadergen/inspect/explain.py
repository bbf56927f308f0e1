"""Why a look-up gives what it gives."""

from __future__ import annotations

import os
from typing import Any

from shadergen.diagnostics import Report, fault, suggest
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import profile_from_file
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import Limits
from shadergen.model.verdicts import name_missing_features, version_hint
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import (
    described,
    interface_of,
    is_dropped,
    profiles_of,
    trace_lookup,
)
from shadergen.registry.registry import Registry


def find_profile(
    name: str, registry: Registry, config: str | None, report: Report
) -> DeviceProfile:
    """A profile of the settings, or a JSON file."""
    profiles = profiles_of(registry)
    if name in profiles:
        return profiles[name]
    if os.path.isfile(name):
        return profile_from_file(os.path.abspath(name), Files(Limits().file_size), report)
    settings = load_settings({"config": config})
    if name in settings.profiles:
        message = f"the last finished build was made without the profile '{name}'"
        raise fault(message, settings.where("profiles", name), "run `shadergen build`")
    hint = suggest(name, {*profiles, *settings.profiles})
    hint = hint or "name a profile of the settings, or `vulkaninfo --json` output"
    raise fault(f"there is no profile '{name}'", hint=hint)


def explain(
    registry: Registry, op: str, tags: tuple[str, ...], device: DeviceProfile | None
) -> dict[str, Any]:
    try:
        winner, verdicts = trace_lookup(registry, op, tags, device)
    except LookupError as error:
        raise fault(str(error)) from None
    verdicts = name_missing_features(verdicts, tags, device)
    hint = version_hint(
        verdicts, tags, device, lambda name: interface_of(described(registry, name))
    )
    if winner and is_dropped(registry, winner):
        verdicts = [(key, name, why or "--used has dropped it") for key, name, why in verdicts]
        winner = None
    keys = [{"key": key, "shader": shader, "lost": why or None} for key, shader, why in verdicts]
    return {"op": op, "tags": list(tags), "winner": winner, "keys": keys, "hint": hint or None}
