"""The device that a build assumes when the settings name none, if its API defines one."""

from __future__ import annotations

from collections import defaultdict

from shadergen.diagnostics import Diagnostic, Location, Report, some
from shadergen.languages.targets import Target
from shadergen.model.registry import Registry
from shadergen.registry.device import DeviceProfile


def default_profiles(
    registry: Registry, target: Target, report: Report
) -> dict[str, DeviceProfile]:
    """It has the default limits and every feature. Warns of each shader that it cannot run."""
    if not (limits := target.default_limits()):
        return {}
    shaders = registry.shaders.values()
    features = {name for shader in shaders for name in shader.interface.required_features}
    device = DeviceProfile(features=features, limits=limits)
    beyond: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for shader in shaders:
        if missing := device.lacks(shader.interface):
            beyond[shader.path, ", ".join(missing)].append(shader.name)
    for (path, needs), names in beyond.items():
        message = f"a device with {target.api}'s default limits lacks {needs}"
        hint = "if your devices are asked for more, say so in a profile of the settings"
        notes = (f"in {some(names)}",)
        report.add(Diagnostic(message, Location(path, 1), hint, notes, "warning"))
    return {target.api.lower(): device}
