"""Which of the measured winners still hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.diagnostics import Report
from shadergen.tuning.entry import Case, Tuned, best_overall


class Built(NamedTuple):
    """What a build made, as far as tuning depends on it."""

    digests: Mapping[str, str]  # shader → the digest of its SPIR-V
    table: Mapping[str, Mapping[str, str]]
    pruned: bool = False  # `--only` left shaders out, so that a missing one is no news

    def objection(self, op: str, case: Case) -> str:
        """Why a case no longer holds; empty if it does."""
        if self.lacks(op, case):
            return "its shader or op is gone"
        if self.digests[case.winner] != case.ranking[0].digest:
            return f"{case.winner} has changed"
        if not self._reference_stands(op, case):
            return f"{case.reference}, whose results it matched, has changed"
        return ""

    def lacks(self, op: str, case: Case) -> bool:
        return case.winner not in self.digests or op not in self.table

    def without_changed(self, case: Case) -> Case:
        same = (each for each in case.ranking if self.digests.get(each.shader) == each.digest)
        return case._replace(ranking=tuple(same))

    def _reference_stands(self, op: str, case: Case) -> bool:
        """Whether the shader that the winner was checked against is unchanged and registered.

        Without this, a fix to the registered shader would have no effect on the tuned device.
        """
        if case.reference not in self.digests:
            return self.pruned or not case.reference
        same = self.digests[case.reference] == case.reference_digest
        return same and case.reference in self.table[op].values()


def current_tuning(tuned: Sequence[Tuned], built: Built, report: Report) -> list[Tuned]:
    kept = {}
    for entry in tuned:
        _warn(entry, built, report)
        sound = [case for case in entry.cases if not built.objection(entry.op, case)]
        cases = sorted(map(built.without_changed, sound), key=lambda c: sorted(c.sizes.items()))
        stale = built.objection(entry.op, entry.overall)
        if cases or not stale:
            overall = best_overall(cases) if stale else entry.overall
            subject = entry.op, entry.device, entry.key
            kept[subject] = Tuned(*subject, overall, tuple(cases))
    return [kept[subject] for subject in sorted(kept)]


def _warn(entry: Tuned, built: Built, report: Report) -> None:
    """Once for each cause."""
    dropped: dict[str, list[Case]] = {}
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
