"""An entry of the tuning file, its cases, and which of them still hold."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.diagnostics import Location, Report

TUNING_FORMAT = 2
FORMATS = (1, 2)


class RankedShader(NamedTuple):
    """A shader's place in a case."""

    shader: str
    digest: str
    percent: int  # its time, where the winner's is 100


class TunedCase(NamedTuple):
    """Valid while its winner, and the shader that the winner agreed with, keep their SPIR-V."""

    sizes: Mapping[str, int]  # empty if they are not known
    ranking: tuple[RankedShader, ...]  # the winner first
    reference: str  # empty in an entry that was written by hand
    reference_digest: str
    where: Location

    @property
    def winner(self) -> str:
        return self.ranking[0].shader


class TuningEntry(NamedTuple):
    op: str
    device: str
    key: str
    overall: TunedCase  # for a look-up without sizes; all that an entry of format 1 has
    cases: tuple[TunedCase, ...]


def best_overall(cases: Sequence[TunedCase]) -> TunedCase:
    """Of the shaders that ran in the most cases, the one with the least product of its times."""
    places: dict[str, list[tuple[RankedShader, TunedCase]]] = {}
    for case in [case for case in cases if case.sizes] or cases:
        for place in case.ranking:
            places.setdefault(place.shader, []).append((place, case))

    def merit(shader: str) -> tuple[int, int, int, str]:
        product = math.prod(place.percent for place, _ in places[shader])
        wins = sum(case.winner == shader for _, case in places[shader])
        return -len(places[shader]), product, -wins, shader

    place, case = places[min(places, key=merit)][0]
    return case._replace(sizes={}, ranking=(place,))


class BuiltShaders(NamedTuple):
    """What a build made, as far as tuning depends on it."""

    digests: Mapping[str, str]  # shader → the digest of its SPIR-V
    table: Mapping[str, Mapping[str, str]]
    pruned: bool = False  # `--only` left shaders out, so that a missing one is no news

    def objection(self, op: str, case: TunedCase) -> str:
        """Why a case no longer holds; empty if it does."""
        if self.lacks(op, case):
            return "its shader or op is gone"
        if self.digests[case.winner] != case.ranking[0].digest:
            return f"{case.winner} has changed"
        if not self._reference_stands(op, case):
            return f"{case.reference}, whose results it matched, has changed"
        return ""

    def lacks(self, op: str, case: TunedCase) -> bool:
        return case.winner not in self.digests or op not in self.table

    def without_changed(self, case: TunedCase) -> TunedCase:
        same = (each for each in case.ranking if self.digests.get(each.shader) == each.digest)
        return case._replace(ranking=tuple(same))

    def _reference_stands(self, op: str, case: TunedCase) -> bool:
        """Whether the shader that the winner was checked against is unchanged and registered.

        Without this, a fix to the registered shader would have no effect on the tuned device.
        """
        if case.reference not in self.digests:
            return self.pruned or not case.reference
        same = self.digests[case.reference] == case.reference_digest
        return same and case.reference in self.table[op].values()


def current_tuning(
    tuned: Sequence[TuningEntry], built: BuiltShaders, report: Report
) -> list[TuningEntry]:
    kept = {}
    for entry in tuned:
        _warn(entry, built, report)
        sound = [case for case in entry.cases if not built.objection(entry.op, case)]
        cases = sorted(map(built.without_changed, sound), key=lambda c: sorted(c.sizes.items()))
        stale = built.objection(entry.op, entry.overall)
        if cases or not stale:
            overall = best_overall(cases) if stale else entry.overall
            subject = entry.op, entry.device, entry.key
            kept[subject] = TuningEntry(*subject, overall, tuple(cases))
    return [kept[subject] for subject in sorted(kept)]


def _warn(entry: TuningEntry, built: BuiltShaders, report: Report) -> None:
    """Once for each cause."""
    dropped: dict[str, list[TunedCase]] = {}
    for case in entry.cases or [entry.overall]:
        why = built.objection(entry.op, case)
        if why and not (built.pruned and built.lacks(entry.op, case)):
            dropped.setdefault(why, []).append(case)
    for why, cases in dropped.items():
        part = f" in {len(cases)} of {len(entry.cases)} cases" * (len(cases) < len(entry.cases))
        message = f"the tuning of '{entry.op}' for {entry.device} is dropped{part}: {why}"
        report.warn(
            message, cases[0].where, f"run `shadergen tune {entry.op}` on that device again"
        )
