"""Programs: which stages belong together, which of their variants pair up, and whether they fit."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shadergen.diagnostics import Diagnostic, Location, Report, limit_hint, some
from shadergen.model import stage_io
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader
from shadergen.model.variants import STAGES
from shadergen.registry.dispatch import make_key
from shadergen.registry.programs import shared_type

# In the order in which each feeds the next.
_CHAIN = tuple(STAGES[each] for each in ("vert", "tesc", "tese", "geom", "task", "mesh", "frag"))
_ORDER = tuple(dict.fromkeys([*_CHAIN, *STAGES.values()]))

Lineup = tuple[Shader, ...]  # one for each stage


def link_programs(
    shaders: Mapping[str, Shader], settings: Settings, pruned: bool, report: Report
) -> dict[str, Any]:
    """As the catalog has them. A fault is an error only in a program that the settings name."""
    programs = {}
    for name, members in _by_stem(shaders, settings).items():
        programs[name] = _link(name, members, settings, None, report)
    for name, parts in settings.programs.items():
        where = settings.where("programs", name) or Location(str(settings.root))
        found = {part: _named(part, shaders) for part in parts}
        if lacking := [part for part in parts if not found[part]]:
            if not pruned:
                known = {*shaders, *(each.template for each in shaders.values())}
                message = f"the program '{name}' has '{lacking[0]}', which is no template or shader"
                report.error(message, where, report.suggest(lacking[0], known))
            continue
        stages = [stage for each in found.values() for stage in {shader.stage for shader in each}]
        if not stages or len(set(stages)) < len(stages) or not set(stages) <= set(_ORDER):
            report.error(f"the program '{name}' needs one template for each of its stages", where)
            continue
        programs[name] = _link(name, [*itertools.chain(*found.values())], settings, where, report)
    return {name: programs[name] for name in sorted(programs) if programs[name]}


def _named(part: str, shaders: Mapping[str, Shader]) -> list[Shader]:
    of_template = [each for each in shaders.values() if each.template == part]
    return of_template or ([shaders[part]] if part in shaders else [])


def _by_stem(shaders: Mapping[str, Shader], settings: Settings) -> dict[str, list[Shader]]:
    """A stem is `quad` of `quad.vert`, or the whole name of a file that has several stages."""
    groups: defaultdict[str, list[Shader]] = defaultdict(list)
    for shader in shaders.values():
        if shader.stage in _ORDER and shader.stage != "compute":
            stem, _, ending = shader.template.rpartition(".")
            groups[stem if ending.lower() in STAGES else shader.template].append(shader)
    found = {}
    for stem, members in groups.items():
        by_folder: defaultdict[str, list[Shader]] = defaultdict(list)
        has_twins = len({(s.stage, s.path) for s in members}) > len({s.stage for s in members})
        for shader in members:  # compiler calls may have a quad.vert in each folder
            by_folder[os.path.dirname(shader.path) if has_twins else ""].append(shader)
        for folder, own in by_folder.items():
            name = f"{os.path.basename(folder)}/{stem}" if len(by_folder) > 1 else stem
            stages = {each.stage for each in own}
            if len(stages) > 1 and not {"vertex", "mesh"} <= stages:
                found[name] = own
    # A named program may put another stage between these.
    named = [set(parts) for parts in settings.programs.values()]
    return {
        name: own
        for name, own in found.items()
        if name not in settings.programs and not any({s.template for s in own} < n for n in named)
    }


def _link(
    name: str, members: Sequence[Shader], settings: Settings, named: Location | None, report: Report
) -> dict[str, Any]:
    """Empty for one that cannot be had."""
    severity, where = "error" if named else "warning", named or Location(members[0].path, 1)
    limit = settings.limits.variants
    lineups = list(itertools.islice(_paired(members), limit + 1))
    if len(lineups) > limit:
        message = f"the stages of the program '{name}' pair up in more than {limit:,} ways"
        report.add(Diagnostic(message, where, limit_hint("variants"), severity=severity))
        return {}
    if not lineups and named:
        report.error(f"no variants of the program '{name}' agree in their parameters", where)

    found: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    known: dict[object, list[tuple[str, str]]] = {}  # most variants share their interfaces
    variants: defaultdict[str, list[list[str]]] = defaultdict(list)
    for lineup in lineups:
        names = [each.name for each in lineup]
        variants[make_key(tag for each in lineup for tag in each.tags)].append(names)
        if (interfaces := tuple(each.interface_json for each in lineup)) not in known:
            known[interfaces] = [*_unfed_inputs(lineup), *_clashing_bindings(lineup)]
        for problem in known[interfaces]:
            found[problem].append(" with ".join(names))
    hint = "" if named else "if they are no pipeline by themselves, name that under [programs]"
    for (path, message), pairs in found.items():
        notes = (f"in the program '{name}'" + f": {some(pairs)}" * (len(lineups) > 1),)
        report.add(Diagnostic(message, Location(path, 1), hint, notes, severity))
    if named and (alike := next((each for each in variants.values() if each[1:]), None)):
        pairs = [" with ".join(each) for each in alike[:2]]
        hint = "name one shader in place of its template"
        report.error(f"no tag of the program '{name}' tells {' from '.join(pairs)}", where, hint)
    distinct = {key: each[0] for key, each in sorted(variants.items()) if len(each) == 1}
    tags = {tag for each in members for tag in (*each.tags, *each.features)}
    return {"tags": sorted(tags), "variants": distinct} if distinct else {}


def _paired(members: Sequence[Shader]) -> Iterator[Lineup]:
    stages = [found for stage in _ORDER if (found := [s for s in members if s.stage == stage])]
    indexes = list(map(_StageVariants, stages))

    def complete(start: Lineup, params: Mapping[str, Any]) -> Iterator[Lineup]:
        if len(start) == len(stages):
            yield start
            return
        for shader in indexes[len(start)].agreeing_with(params):
            yield from complete((*start, shader), {**params, **_params(shader)})

    return complete((), {})


def _params(shader: Shader) -> dict[str, Any]:
    return {name: value for name, value in shader.params.items() if name != "STAGE"}


class _StageVariants:
    def __init__(self, shaders: Sequence[Shader]) -> None:
        self._groups: defaultdict[frozenset[str], list[Shader]] = defaultdict(list)
        for shader in shaders:
            self._groups[frozenset(_params(shader))].append(shader)
        self._indexes: dict[object, defaultdict[str, list[Shader]]] = {}

    def agreeing_with(self, params: Mapping[str, Any]) -> Iterator[Shader]:
        for names, shaders in self._groups.items():
            common = tuple(sorted(names & params.keys()))
            if (names, common) not in self._indexes:
                index = self._indexes[names, common] = defaultdict(list)
                for shader in shaders:
                    index[repr([shader.params[name] for name in common])].append(shader)
            yield from self._indexes[names, common].get(repr([params[name] for name in common]), ())


def _title(shader: Shader, lineup: Lineup) -> str:
    is_alone = sum(each.path == shader.path for each in lineup) == 1
    return os.path.basename(shader.path) if is_alone else f"the {shader.stage} stage"


def _unfed_inputs(lineup: Lineup) -> Iterator[tuple[str, str]]:
    """Each with the file to blame. A task shader passes nothing on by location."""
    chain = [each for each in lineup if each.stage in _CHAIN and each.stage != "task"]
    for writer, reader in itertools.pairwise(chain):
        ends = writer.interface.outputs, reader.interface.inputs
        for read, given in stage_io.mismatches(*ends, same_types=reader.is_text):
            titles = _title(reader, lineup), _title(writer, lineup)
            yield reader.path, stage_io.describe(titles[0], read, titles[1], given)


def _clashing_bindings(lineup: Lineup) -> Iterator[tuple[str, str]]:
    for first, second in itertools.combinations(lineup, 2):
        for a, b in itertools.product(first.interface.bindings, second.interface.bindings):
            clash = a.type != b.type and (first.is_text or not shared_type([a.type, b.type]))
            is_heap = a.count == b.count == 0  # whose descriptors may be of any type
            if clash and not is_heap and (a.set, a.binding) == (b.set, b.binding):
                place = f"binding {a.binding}" + f" of set {a.set}" * bool(a.set)
                ours, theirs = (f"the {e.type.replace('_', ' ')} {e.name}" for e in (b, a))
                titles = _title(second, lineup), _title(first, lineup)
                yield second.path, f"{place} is {ours} in {titles[0]}, and {theirs} in {titles[1]}"
