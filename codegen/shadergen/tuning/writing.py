"""Writes decided contests into the tuning file, and leaves the rest of it alone."""

from __future__ import annotations

import json
from collections.abc import Sequence
from copy import deepcopy

from shadergen.diagnostics import Location
from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.registry.internals import digest_of
from shadergen.registry.registry import Registry
from shadergen.transaction import Transaction
from shadergen.tuning.contest import Contest
from shadergen.tuning.entry import BuiltShaders, TunedCase, best_overall
from shadergen.tuning.reading import Json, read_case, read_document, subject, winner


def record(
    settings: Settings, registry: Registry, device: str, contests: Sequence[Contest]
) -> bool:
    """Add a case for each contest that `decide` gave. Returns whether that changed the file."""
    path = str(settings.tuning)
    document = read_document(path, Files(settings.limits.file_size))
    entries, before = document["entries"], deepcopy(document["entries"])
    digests = {name: digest_of(registry.shader(name)) for name in registry.names()}
    built = BuiltShaders(digests, registry.table(), bool(settings.only))
    timed: dict[tuple[str, str, str], list[Contest]] = {}
    for contest in contests:
        if contest.timings:
            timed.setdefault((contest.op, device, contest.key), []).append(contest)
    for (op, _, key), ours in timed.items():
        same = [entry for entry in entries if subject(entry) == (op, device, key)]
        if not same and any(contest.telling for contest in ours):
            same = [{"op": op, "device": device, "tags": key}]
            entries += same
        for entry in same:
            _update(entry, ours, built, Location(path))
    if entries == before:
        return False
    entries.sort(key=subject)
    with Transaction() as transaction:
        transaction.write_named(path, f"{json.dumps(document, indent=2)}\n".encode())
    return True


def _update(entry: Json, contests: Sequence[Contest], built: BuiltShaders, where: Location) -> None:
    op, faulty = entry["op"], {name for contest in contests for name in contest.faulty}

    def worth_keeping(case: TunedCase) -> bool:
        unseen = built.pruned and built.lacks(op, case)
        return case.winner not in faulty and (unseen or not built.objection(op, case))

    cases = entry.get("cases") or []
    if not cases and "shader" in entry:  # format 1 does not say at which sizes it measured
        cases = [{"sizes": {}, **winner(entry)}]
    by_sizes = {_sizes(case): case for case in cases}
    kept = {at: case for at, case in by_sizes.items() if worth_keeping(read_case(case, where))}
    for contest in contests:
        new = _case(contest, built)
        if contest.telling or _sizes(new) not in kept:
            kept[_sizes(new)] = {**by_sizes.get(_sizes(new), {}), **new}
    cases = [kept[at] for at in sorted(kept)]
    for case in cases:
        for name in faulty:
            case.get("others", {}).pop(name, None)

    read = [read_case(case, where) for case in cases]
    best = best_overall([built.without_changed(c) for c in read if not built.objection(op, c)])
    entry.update(_winner(best.winner, best.reference, built), cases=cases)


def _sizes(case: Json) -> tuple[tuple[str, int], ...]:
    return tuple(sorted(case["sizes"].items()))


def _case(contest: Contest, built: BuiltShaders) -> Json:
    best = contest.timings[contest.choice].median
    # A shader that was faster only within the noise counts as equal.
    others = {
        name: {"digest": built.digests[name], "percent": max(round(100 * time.median / best), 100)}
        for name, time in sorted(contest.timings.items())
        if name != contest.choice
    }
    chosen = _winner(contest.choice, contest.reference, built)
    return {"sizes": dict(contest.sizes), **chosen, "others": others}


def _winner(shader: str, reference: str, built: BuiltShaders) -> Json:
    return {
        "shader": shader,
        "digest": built.digests[shader],
        "reference": reference,
        "reference_digest": built.digests.get(reference, ""),
    }
