"""Whether each op serves the tags that the settings promise, on every profile."""

from __future__ import annotations

import fnmatch
import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, Location, Report, some
from shadergen.languages.targets import Target
from shadergen.model.key_index import KeyIndex
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader, ShaderTable
from shadergen.model.verdicts import version_hint
from shadergen.ops.definition import Op, Step
from shadergen.ops.specialization import known_constants, known_values
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import CATCHALL
from shadergen.registry.interface import Interface

_WILDCARD = re.compile(r"[*?[]")


def default_profiles(
    registry: ShaderTable, target: Target, report: Report
) -> dict[str, DeviceProfile]:
    """The device that a build assumes when the settings name none, if its API defines one.

    It has the default limits and every feature. Warns of each shader that it cannot run.
    """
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


def check_coverage(
    registry: ShaderTable,
    definitions: Mapping[str, Op],
    profiles: Mapping[str, DeviceProfile],
    settings: Settings,
    report: Report,
) -> dict[str, tuple[str, ...]]:
    """Report each hole (a request that no shader serves); give the tags each op must serve."""
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    devices: Mapping[str, DeviceProfile | None] = profiles or {"": None}
    ops = _OpIndex(registry, definitions)
    for pattern, listed in settings.coverage.items():
        where, requests = settings.where("coverage", pattern), listed or (CATCHALL,)
        matches = ops.registered(pattern)
        if not matches:
            message = f"coverage: no shader is registered for '{pattern}'"
            report.error(message, where, report.suggest(pattern, registry.table))
        for op in matches:
            wanted[op] += requests
            for tags, (profile, device) in product(requests, devices.items()):
                if hole := ops.hole(op, tags, device):
                    on = f" on the profile '{profile}'" if profile else ""
                    message = f"no shader serves '{op}' with tags {tags}{on}"
                    report.add(Diagnostic(message, where, hole.hint, notes=hole.notes))
    return {op: tuple(dict.fromkeys(requests)) for op, requests in wanted.items()}


class _CoverageHole(NamedTuple):
    notes: tuple[str, ...]
    hint: str = ""


class _OpIndex:
    """The registry's ops, arranged so that a line of coverage visits only those that it names."""

    def __init__(self, registry: ShaderTable, definitions: Mapping[str, Op]) -> None:
        self._registry = registry
        self._definitions = definitions
        self._registered, self._defined = sorted(registry.table), sorted(definitions)
        self._keys: dict[str, KeyIndex] = {}
        self._steps: defaultdict[str, list[tuple[Op, Step]]] = defaultdict(list)
        for definition in (definitions[name] for name in self._defined):
            for step in definition.steps:
                self._steps[step.op].append((definition, step))

    def registered(self, pattern: str) -> list[str]:
        """An op with steps stands for the ops of its steps."""
        defined = _matching(self._defined, pattern)
        steps = [step.op for op in defined for step in self._definitions[op].steps]
        named = dict.fromkeys([*_matching(self._registered, pattern), *steps])
        return [op for op in named if op in self._registry.table]

    def hole(self, op: str, tags: str, device: DeviceProfile | None) -> _CoverageHole | None:
        """Why nothing serves a request; None if something does."""
        shaders = self._registry.shaders
        winner = self._winner(op, tags, device)
        if winner is None:
            verdicts = self._keys[op].verdicts([tags], device)
            return _CoverageHole(
                tuple(f"{key} ({shader}): {why}" for key, shader, why in verdicts),
                version_hint(verdicts, [tags], device, lambda name: shaders[name].interface),
            )
        if winner.is_dropped:
            hint = "add that name to a usage file"
            return _CoverageHole((f"the look-up gives {winner.name}, which --used drops",), hint)
        if device is None:
            return None
        notes: list[str] = []
        for definition, step in self._steps[op]:
            first = self._winner(definition.steps[0].op, tags, device)
            values = known_values(definition, first.params if first else {}, winner.params)
            own = step.under(step.rule_for(winner.name))
            constants = known_constants(definition, own, winner.interface, values)
            notes += _exceeded(definition.name, winner, constants, device)
        return _CoverageHole(tuple(dict.fromkeys(notes))) if notes else None

    def _winner(self, op: str, tags: str, device: DeviceProfile | None) -> Shader | None:
        if op not in self._registry.table:
            return None
        if op not in self._keys:
            self._keys[op] = KeyIndex(self._registry, op)
        name = self._keys[op].winner([tags], device)
        return self._registry.shaders[name] if name else None


def _matching(sorted_names: list[str], pattern: str) -> list[str]:
    """Only the names that start as the pattern does are tried."""
    start = _WILDCARD.split(pattern)[0]
    first = bisect_left(sorted_names, start)
    if start == pattern:
        return sorted_names[first : bisect_right(sorted_names, pattern)]
    end = bisect_right(sorted_names, start, key=lambda name: name[: len(start)])
    matches = re.compile(rf"{re.escape(pattern)}\Z|{fnmatch.translate(pattern)}").match
    return list(filter(matches, sorted_names[first:end]))


def _exceeded(
    op: str, shader: Shader, constants: Mapping[int, int], device: DeviceProfile
) -> Iterator[str]:
    """The limits that a shader exceeds once the op has specialized it."""
    interface = shader.interface
    local = [
        default if number is None else constants.get(number, default)
        for number, default in zip(interface.local_size_ids, interface.local_size, strict=True)
    ]
    workgroup = [(f"maxComputeWorkGroupSize[{axis}]", size) for axis, size in enumerate(local)]
    workgroup.append(("maxComputeWorkGroupInvocations", math.prod(local)))
    memory = [("maxComputeSharedMemorySize", interface.shared_memory_at(constants))]
    for subject, limits in (
        (f"the local_size of {op}", workgroup),
        (f"{shader.name}, as {op} specializes it,", memory),
    ):
        if missing := device.lacks(Interface(**{**vars(interface), "required_limits": limits})):
            yield f"{subject} needs {', '.join(missing)}"
