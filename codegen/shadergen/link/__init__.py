"""Checks across shaders, ops and devices. What passes them becomes the Catalog."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from shadergen.diagnostics import BuildError, Location, Report, some
from shadergen.inputs.profiles import load_profiles, profile_to_json
from shadergen.inputs.project import Project
from shadergen.languages.targets import Target
from shadergen.link.coverage import check_coverage, default_profiles
from shadergen.link.programs import link_programs
from shadergen.link.table import build_table, warn_of_disagreements, with_registers
from shadergen.model.shaders import Shader, ShaderTable, encode_shaders
from shadergen.model.units import Catalog
from shadergen.ops.checks import check_definition
from shadergen.ops.inheritance import with_inherited
from shadergen.ops.reading import load_ops
from shadergen.ops.shader_checks import check_against_shaders, without_misleading_tags
from shadergen.registry.dispatch import split_tags
from shadergen.tuning.entry import BuiltShaders, current_tuning
from shadergen.tuning.reading import load_tuning


def link(
    project: Project, shaders: Sequence[Shader], key: str, failed: bool, pruned: bool
) -> Catalog:
    """Raises BuildError if it finds an error, or if an earlier stage has `failed`.

    `pruned`: `--only` or a lacking extension may have dropped shaders.
    """
    settings, files, report = project.settings, project.files, Report()
    target = project.target
    with files.recording() as reads:
        ops = load_ops(
            project.listing.ops if target.runs_ops else [], files, settings.limits, report
        )
        profiles = load_profiles(settings, target, files, report)
        measured = load_tuning(str(settings.tuning), files, report) if target.runs_ops else []
    shaders = with_registers(shaders, ops, pruned or failed, report)
    by_name = {shader.name: shader for shader in sorted(shaders, key=lambda shader: shader.name)}
    registry = ShaderTable(by_name, build_table(shaders, report))
    for name in ops:
        with report.collecting():
            ops[name] = with_inherited(ops[name], ops, registry)
            check_definition(ops[name], ops, report)
    if failed or report.failed:  # a shader that is missing would look like a hole below
        raise BuildError(*report)

    if pruned and ops:
        from shadergen.link.pruning import served_ops

        with files.recording(reads):
            ops = served_ops(ops, registry, project, report)
    digests = {name: shader.digest for name, shader in by_name.items()} if measured else {}
    tuned = current_tuning(measured, BuiltShaders(digests, registry.table, pruned), report)
    warn_of_disagreements(registry, report)
    ops = {name: without_misleading_tags(op, registry) for name, op in ops.items()}
    for op in ops.values():
        check_against_shaders(op, registry, pruned, report)
    profiles = profiles or default_profiles(registry, target, report)
    coverage = check_coverage(registry, ops, profiles, settings, report)
    with files.recording(reads):
        absent = []
        if pruned and (settings.programs or any(s.stage != "compute" for s in shaders)):
            from shadergen.link.pruning import declared_variants

            absent = [each for each in declared_variants(project) if each.name not in by_name]
        programs = link_programs(by_name, absent, settings, report)
        _warn_of_strangers(project.usage(), by_name, report)
    if settings.drop_in:
        project.preset.check_spv(registry, report)
    if report.failed:
        raise BuildError(*report)

    cases = [case for entry in measured for case in (entry.overall, *entry.cases)]
    named = [place.shader for case in cases for place in case.ranking]
    named += [case.reference for case in cases]
    kept = {
        op: {key: name for key, name in keys.items() if not by_name[name].is_dropped}
        for op, keys in registry.table.items()
    }
    dropped = {
        "shaders": encode_shaders(s.surface for s in by_name.values() if s.is_dropped).decode(),
        "table": {op: dict(keys) for op, keys in registry.table.items() if keys != kept[op]},
    }
    return Catalog(
        key=key,
        reads=reads,
        measured={name: digests.get(name) for name in named},
        table={op: keys for op, keys in kept.items() if keys},
        tuned=[[entry.op, entry.device, entry.key, entry.overall.winner] for entry in tuned],
        cases=[
            [entry.op, entry.device, entry.key, case.sizes, [each.shader for each in case.ranking]]
            for entry in tuned
            for case in entry.cases
            if case.sizes
        ],
        # Through JSON, so that a new catalog is exactly what a stored one gives back.
        ops=json.loads(json.dumps({name: ops[name].to_json() for name in sorted(ops)})),
        profiles={name: profile_to_json(profile) for name, profile in profiles.items()},
        coverage={op: list(tags) for op, tags in coverage.items()},
        diagnostics=list(report),
        features=_feature_tags(registry, target),
        programs=programs,
        dropped=dropped if settings.used else {},
    )


def _warn_of_strangers(
    used: Mapping[str, Location], shaders: Mapping[str, Shader], report: Report
) -> None:
    if strangers := [name for name in used if name not in shaders]:
        hint = "if one was renamed, its new name is dropped: record the usage anew"
        report.warn(f"this build has no shader {some(strangers)}", used[strangers[0]], hint)


def _feature_tags(registry: ShaderTable, target: Target) -> dict[str, str]:
    names = {name.lower(): name for name in target.feature_names()}
    tags = split_tags(key for keys in registry.table.values() for key in keys)
    return {tag: names[tag] for tag in tags if tag in names}
