"""Whether each op serves the tags that the settings promise, on every profile."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import product

from shadergen.diagnostics import Diagnostic, Report, suggest
from shadergen.model.features import workgroup_limits
from shadergen.model.registry import Registry
from shadergen.model.settings import Settings
from shadergen.portable.device import DeviceProfile
from shadergen.portable.dispatch import decide
from shadergen.portable.interface import Interface


def check_coverage(
    registry: Registry, settings: Settings, report: Report
) -> dict[str, tuple[str, ...]]:
    """Report each hole, and give the tags that each op must serve."""
    wanted: dict[str, tuple[str, ...]] = {}
    devices: Mapping[str, DeviceProfile | None] = registry.profiles or {"": None}
    for pattern, requests in settings.coverage.items():
        where = settings.where("coverage", pattern)
        ops = _registered_ops(pattern, registry)
        if not ops:
            message = f"coverage: no shader is registered for '{pattern}'"
            report.error(message, where, suggest(pattern, registry.table))
        for op in ops:
            wanted[op] = tuple(dict.fromkeys([*wanted.get(op, ()), *(requests or ["catchall"])]))
            for tags, (profile, device) in product(requests or ["catchall"], devices.items()):
                if notes := _hole(registry, op, tags, device):
                    on = f" on the profile '{profile}'" if profile else ""
                    message = f"no shader serves '{op}' with tags {tags}{on}"
                    report.add(Diagnostic(message, where, notes=notes))
    return wanted


def _registered_ops(pattern: str, registry: Registry) -> list[str]:
    """An op with steps stands for the ops of its steps."""
    named = [
        op for op in (*registry.table, *registry.ops) if op == pattern or fnmatchcase(op, pattern)
    ]
    steps = [step.op for op in named if op in registry.ops for step in registry.ops[op].steps]
    return [op for op in dict.fromkeys([*named, *steps]) if op in registry.table]


def _hole(registry: Registry, op: str, tags: str, device: DeviceProfile | None) -> tuple[str, ...]:
    """Why nothing serves a request; empty if something does."""
    winner, verdicts = decide(
        registry.table[op], [tags], lambda name: registry.shaders[name].interface, device
    )
    if winner is None:
        return tuple(f"{key} ({shader}): {why}" for key, shader, why in verdicts)
    if device is None:
        return ()
    interface, notes = registry.shaders[winner].interface, []
    for definition in registry.ops.values():
        for step in (step for step in definition.steps if step.op == op and step.local_size):
            local = list(interface.local_size)
            for axis, size in enumerate(step.local_size):
                if interface.local_size_ids[axis] is not None and isinstance(size.tree, int):
                    local[axis] = size.tree
            needs = Interface(**{**vars(interface), "required_limits": workgroup_limits(local)})
            if missing := device.lacks(needs):
                notes.append(f"the local_size of {definition.name} needs {', '.join(missing)}")
    return tuple(notes)
