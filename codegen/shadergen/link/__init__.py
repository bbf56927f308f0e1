"""Checks across shaders, ops and devices. Only this stage makes a Registry."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shadergen.diagnostics import Report
from shadergen.link.coverage import check_coverage
from shadergen.link.op_names import check_definition
from shadergen.link.op_shaders import check_against_shaders
from shadergen.link.table import build_table, warn_of_disagreements
from shadergen.link.tuning import current_tuning
from shadergen.model.ops import Op
from shadergen.model.registry import Registry, Tuned
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader
from shadergen.portable.device import DeviceProfile


def link(
    settings: Settings,
    compiled: Sequence[Shader],
    ops: Mapping[str, Op],
    profiles: Mapping[str, DeviceProfile],
    tuned: Sequence[Tuned],
    report: Report,
) -> Registry:
    """Raises BuildError if the report holds an error, from this stage or an earlier one."""
    shaders = {shader.name: shader for shader in sorted(compiled, key=lambda shader: shader.name)}
    table = build_table(compiled, report)
    for op in ops.values():
        with report.collecting():
            check_definition(op, ops, report)
    report.stop_on_errors()  # a shader that is missing would look like a hole below

    if settings.only:
        ops = {name: op for name, op in ops.items() if all(step.op in table for step in op.steps)}
    tuning = current_tuning(tuned, shaders, table, bool(settings.only), report)
    registry = Registry(
        settings.name, shaders, table, dict(sorted(ops.items())), tuning, profiles, {}
    )
    warn_of_disagreements(registry, report)
    for op in ops.values():
        check_against_shaders(op, registry, bool(settings.only), report)
    coverage = check_coverage(registry, settings, report)
    report.stop_on_errors()
    return registry._replace(coverage=coverage)
