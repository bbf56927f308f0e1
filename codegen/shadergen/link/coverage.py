"""Whether each op serves the tags that the settings promise, on every profile."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import product

from shadergen.diagnostics import Diagnostic, Report, suggest
from shadergen.model.features import workgroup_limits
from shadergen.model.key_index import KeyIndex
from shadergen.model.registry import Registry
from shadergen.model.settings import Settings
from shadergen.ops.definition import Op, Step
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import CATCHALL
from shadergen.registry.interface import Interface

_WILDCARD = re.compile(r"[*?[]")


def check_coverage(
    registry: Registry,
    definitions: Mapping[str, Op],
    profiles: Mapping[str, DeviceProfile],
    settings: Settings,
    report: Report,
) -> dict[str, tuple[str, ...]]:
    """Report each hole (a request that no shader serves); give the tags each op must serve."""
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    devices: Mapping[str, DeviceProfile | None] = profiles or {"": None}
    ops = _Ops(registry, definitions)
    for pattern, listed in settings.coverage.items():
        where, requests = settings.where("coverage", pattern), listed or (CATCHALL,)
        matches = ops.registered(pattern)
        if not matches:
            message = f"coverage: no shader is registered for '{pattern}'"
            report.error(message, where, suggest(pattern, registry.table))
        for op in matches:
            wanted[op] += requests
            for tags, (profile, device) in product(requests, devices.items()):
                if notes := ops.hole(op, tags, device):
                    on = f" on the profile '{profile}'" if profile else ""
                    message = f"no shader serves '{op}' with tags {tags}{on}"
                    report.add(Diagnostic(message, where, notes=notes))
    return {op: tuple(dict.fromkeys(requests)) for op, requests in wanted.items()}


class _Ops:
    """The registry's ops, arranged so that a line of coverage visits only those that it names."""

    def __init__(self, registry: Registry, definitions: Mapping[str, Op]) -> None:
        self._registry = registry
        self._definitions = definitions
        self._registered, self._defined = sorted(registry.table), sorted(definitions)
        self._keys: dict[str, KeyIndex] = {}
        self._sized_steps: defaultdict[str, list[tuple[str, Step]]] = defaultdict(list)
        for definition in (definitions[name] for name in self._defined):
            for step in definition.steps:
                if step.local_size:
                    self._sized_steps[step.op].append((definition.name, step))

    def registered(self, pattern: str) -> list[str]:
        """An op with steps stands for the ops of its steps."""
        defined = _matching(self._defined, pattern)
        steps = [step.op for op in defined for step in self._definitions[op].steps]
        named = dict.fromkeys([*_matching(self._registered, pattern), *steps])
        return [op for op in named if op in self._registry.table]

    def hole(self, op: str, tags: str, device: DeviceProfile | None) -> tuple[str, ...]:
        """Why nothing serves a request; empty if something does."""
        if op not in self._keys:
            self._keys[op] = KeyIndex(self._registry, op)
        winner = self._keys[op].winner([tags], device)
        if winner is None:
            return self._keys[op].why_each_lost([tags], device)
        if device is None:
            return ()
        interface = self._registry.shaders[winner].interface
        return tuple(
            f"the local_size of {name} needs {', '.join(missing)}"
            for name, step in self._sized_steps[op]
            if (missing := device.lacks(_with_local_size(interface, step)))
        )


def _matching(sorted_names: list[str], pattern: str) -> list[str]:
    """Only the names that start as the pattern does are tried."""
    start = _WILDCARD.split(pattern)[0]
    first = bisect_left(sorted_names, start)
    if start == pattern:
        return sorted_names[first : bisect_right(sorted_names, pattern)]
    end = bisect_right(sorted_names, start, key=lambda name: name[: len(start)])
    return [op for op in sorted_names[first:end] if op == pattern or fnmatchcase(op, pattern)]


def _with_local_size(interface: Interface, step: Step) -> Interface:
    local = list(interface.local_size)
    for axis, size in enumerate(step.local_size):
        if interface.local_size_ids[axis] is not None and isinstance(size.tree, int):
            local[axis] = size.tree
    return Interface(**{**vars(interface), "required_limits": workgroup_limits(local)})
