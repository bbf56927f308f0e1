"""What concerns devices: the promised coverage, and the measured winners."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from shadergen.diagnostics import Diagnostic, Report, suggest
from shadergen.model.registry import Registry, Tuned
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader
from shadergen.portable.device import DeviceProfile
from shadergen.portable.dispatch import decide


def check_coverage(
    registry: Registry, settings: Settings, report: Report
) -> dict[str, tuple[str, ...]]:
    """Report each hole, and give the tags that each op must serve."""
    wanted: dict[str, tuple[str, ...]] = {}
    devices: Mapping[str, DeviceProfile | None] = registry.profiles or {"": None}
    for pattern, requests in settings.coverage.items():
        where = settings.where("coverage", pattern)
        ops = [op for op in registry.table if op == pattern or fnmatchcase(op, pattern)]
        if not ops:
            message = f"coverage: no shader is registered for '{pattern}'"
            report.error(message, where, suggest(pattern, registry.table))
        for op in ops:
            wanted[op] = tuple(dict.fromkeys([*wanted.get(op, ()), *(requests or ["catchall"])]))
            for tags in requests or ["catchall"]:
                for profile, device in devices.items():
                    winner, verdicts = decide(
                        registry.table[op], [tags], lambda n: registry.shaders[n].interface, device
                    )
                    if winner is None:
                        on = f" on the profile '{profile}'" if profile else ""
                        notes = tuple(f"{key} ({shader}): {why}" for key, shader, why in verdicts)
                        message = f"no shader serves '{op}' with tags {tags}{on}"
                        report.add(Diagnostic(message, where, notes=notes))
    return wanted


def current_tuning(
    tuned: Sequence[Tuned],
    shaders: Mapping[str, Shader],
    table: Mapping[str, Mapping[str, str]],
    pruned: bool,
    report: Report,
) -> tuple[Tuned, ...]:
    kept = {}
    for entry in tuned:
        present = entry.shader in shaders and entry.op in table
        if present and shaders[entry.shader].digest == entry.digest:
            kept[entry.op, entry.device, entry.key] = entry
        elif present or not pruned:
            what = f"{entry.shader} has changed" if present else "its shader or op is gone"
            message = f"the tuning of '{entry.op}' for {entry.device} is dropped: {what}"
            report.warn(
                message, entry.where, f"run `shadergen tune {entry.op}` on that device again"
            )
    return tuple(kept[key] for key in sorted(kept))
