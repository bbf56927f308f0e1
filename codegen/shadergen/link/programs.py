"""Programs: which stages belong together, which of their variants pair up, and whether they fit."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location, Report, fault, limit_hint, some, suggest
from shadergen.model import stage_io
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader
from shadergen.model.variants import STAGES, Variant
from shadergen.registry.dispatch import make_key
from shadergen.registry.programs import shared_type

# In the order in which each feeds the next.
_CHAIN = tuple(STAGES[each] for each in ("vert", "tesc", "tese", "geom", "task", "mesh", "frag"))
_ORDER = tuple(dict.fromkeys([*_CHAIN, *STAGES.values()]))
_PAIRS_OF_A_STEM = 512

Lineup = tuple[Shader, ...]  # one for each stage


class _Members(NamedTuple):
    shaders: list[Shader]
    absent: list[Variant]  # those of their templates that `--only` has dropped
    named: Location | None = None  # where the settings name the program


def link_programs(
    shaders: Mapping[str, Shader], absent: Sequence[Variant], settings: Settings, report: Report
) -> dict[str, Any]:
    """As the catalog has them. A fault is an error only in a program that the settings name."""
    programs = {}
    for name, members in _by_stem(shaders, absent).items():
        # A named program may put another stage between these.
        templates = {each.template for each in members.shaders}
        is_a_part = any(templates < set(parts) for parts in settings.programs.values())
        if name not in settings.programs:
            programs[name] = _link(name, members, settings, Report() if is_a_part else report)
    for name in settings.programs:
        with report.collecting():
            programs[name] = _link(name, _named(name, shaders, absent, settings), settings, report)
    return dict(sorted(programs.items()))


def _named(
    name: str, shaders: Mapping[str, Shader], absent: Sequence[Variant], settings: Settings
) -> _Members:
    where = settings.where("programs", name) or Location(str(settings.root))
    members, stages = _Members([], [], where), list[str]()
    for part in settings.programs[name]:
        own = [each for each in shaders.values() if each.template == part]
        gone = [each for each in absent if each.template.name == part]
        if not own and not gone:
            own = [shaders[part]] if part in shaders else []
            gone = [each for each in absent if each.name == part]
        if not own and not gone:
            message = f"the program '{name}' has '{part}', which is no template or shader"
            known = {*shaders, *(each.template for each in shaders.values())}
            raise fault(message, where, suggest(part, known))
        members.shaders.extend(own)
        members.absent.extend(gone)
        stages += {each.stage for each in own}
    if (
        len(set(stages)) < len(stages)
        or not _is_a_pipeline(set(stages))
        or not settings.programs[name]
    ):
        raise fault(f"the program '{name}' needs one template for each of its stages", where)
    return members


def _is_a_pipeline(stages: set[str]) -> bool:
    return stages <= set(_ORDER) and not {"vertex", "mesh"} <= stages


def _stem(template: str) -> str:
    """`quad` of `quad.vert`, or the whole name of a file that has several stages."""
    stem, _, ending = template.rpartition(".")
    return stem if ending.lower() in STAGES else template


def _by_stem(shaders: Mapping[str, Shader], absent: Sequence[Variant]) -> dict[str, _Members]:
    groups: defaultdict[str, list[Shader]] = defaultdict(list)
    for shader in shaders.values():
        if shader.stage in _ORDER and shader.stage != "compute":
            groups[_stem(shader.template)].append(shader)
    found = {}
    for stem, members in groups.items():
        by_folder: defaultdict[str, list[Shader]] = defaultdict(list)
        has_twins = len({(s.stage, s.path) for s in members}) > len({s.stage for s in members})
        for shader in members:  # compiler calls may have a quad.vert in each folder
            by_folder[os.path.dirname(shader.path) if has_twins else ""].append(shader)
        gone = [e for e in absent if _stem(e.template.name) == stem and e.template.stage != "comp"]
        for folder, own in by_folder.items():
            name = f"{os.path.basename(folder)}/{stem}" if len(by_folder) > 1 else stem
            if len(stages := {each.stage for each in own}) > 1 and _is_a_pipeline(stages):
                found[name] = _Members(own, gone)
    return found


def _link(name: str, members: _Members, settings: Settings, report: Report) -> dict[str, Any]:
    """Its tags, its variants by key, and why it lacks any."""
    shaders, absent, named = members
    every: list[Shader | Variant] = [*shaders, *absent]
    tags = sorted({tag for each in every for tag in (*each.tags, *each.features)})
    if stage := _dropped_stage(members):
        return {"tags": tags, "variants": {}, "why": f"--only has dropped its stage {stage}"}

    # Pairs multiply, and each takes room in the registry. Nobody has asked for those of a stem.
    limit = settings.limits.variants if named else max(_PAIRS_OF_A_STEM, 2 * len(shaders))
    lineups = list(itertools.islice(_paired(shaders), limit + 1))
    _check(name, lineups, named, report)
    variants: defaultdict[str, list[list[str]]] = defaultdict(list)
    for lineup in lineups:
        variants[make_key(t for each in lineup for t in each.tags)].append([s.name for s in lineup])
    why = hint = ""
    if len(lineups) > limit:
        why = f"its stages pair up in more than {limit:,} ways"
        why, hint = why + ": name it under [programs]" * (not named), limit_hint("variants")
        variants.clear()
    elif not lineups and not absent:
        why = "no variants of its stages agree in their parameters"
    elif alike := next((each for each in variants.values() if each[1:]), None):
        why = f"no tag tells {' from '.join(' with '.join(each) for each in alike[:2])}"
        hint = "name one shader in place of its template"
    if why and named:
        report.error(f"the program '{name}' cannot be built, since {why}", named, hint)
    distinct = {key: each[0] for key, each in sorted(variants.items()) if len(each) == 1}
    return {"tags": tags, "variants": distinct, "why": why}


def _dropped_stage(members: _Members) -> str:
    """The template or the function of which no shader is left."""
    for each in members.absent:
        own = [shader.name for shader in members.shaders if shader.template == each.template.name]
        function = each.name.removeprefix(each.params["NAME"])  # of a file that has several
        if not any(name.endswith(function) for name in own):
            return each.controls.entry if function and each.controls.entry else each.template.name
    return ""


def _check(name: str, lineups: Sequence[Lineup], named: Location | None, report: Report) -> None:
    found: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    known: dict[object, list[tuple[str, str]]] = {}  # most variants share their interfaces
    for lineup in lineups:
        if (interfaces := tuple(each.interface_json for each in lineup)) not in known:
            known[interfaces] = [*_unfed_inputs(lineup), *_clashing_bindings(lineup)]
        for problem in known[interfaces]:
            found[problem].append(" with ".join(each.name for each in lineup))
    severity = "error" if named else "warning"
    hint = "" if named else "if they are no pipeline by themselves, name that under [programs]"
    for (path, message), pairs in found.items():
        notes = (f"in the program '{name}'" + f": {some(pairs)}" * (len(lineups) > 1),)
        report.add(Diagnostic(message, Location(path, 1), hint, notes, severity))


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
    """True agrees with 1, as it does in a macro."""
    own = {name: value for name, value in shader.params.items() if name != "STAGE"}
    return {name: int(value) if isinstance(value, bool) else value for name, value in own.items()}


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
                    own = _params(shader)
                    index[repr([own[name] for name in common])].append(shader)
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
