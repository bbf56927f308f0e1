"""An entry of the tuning file, and the cases that it holds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.diagnostics import Location

TUNING_FORMAT = 2
FORMATS = (1, 2)


class Place(NamedTuple):
    """A shader's place in a case."""

    shader: str
    digest: str
    percent: int  # its time, where the winner's is 100


class Case(NamedTuple):
    """Valid while its winner, and the shader that the winner agreed with, keep their SPIR-V."""

    sizes: Mapping[str, int]  # empty if they are not known
    ranking: tuple[Place, ...]  # the winner first
    reference: str  # empty in an entry that was written by hand
    reference_digest: str
    where: Location

    @property
    def winner(self) -> str:
        return self.ranking[0].shader


class Tuned(NamedTuple):
    op: str
    device: str
    key: str
    overall: Case  # for a look-up without sizes; all that an entry of format 1 has
    cases: tuple[Case, ...]


def best_overall(cases: Sequence[Case]) -> Case:
    """Of the shaders that ran in the most cases, the one with the least product of its times."""
    places: dict[str, list[tuple[Place, Case]]] = {}
    for case in [case for case in cases if case.sizes] or cases:
        for place in case.ranking:
            places.setdefault(place.shader, []).append((place, case))

    def merit(shader: str) -> tuple[int, int, int, str]:
        product = math.prod(place.percent for place, _ in places[shader])
        wins = sum(case.winner == shader for _, case in places[shader])
        return -len(places[shader]), product, -wins, shader

    place, case = places[min(places, key=merit)][0]
    return case._replace(sizes={}, ranking=(place,))
