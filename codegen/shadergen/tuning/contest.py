"""What timing an op's shaders gave, and the rule for a winner. Nothing here needs a device."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_LEAST_GAIN = 0.03


class Timing(NamedTuple):
    """Seconds for one call of the whole op: the median, and the quartiles around it."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> Timing:
        return cls(*statistics.quantiles(samples))

    def beats(self, other: Timing) -> bool:
        return self.high < other.low and self.median < other.median * (1 - _LEAST_GAIN)


class Contest(NamedTuple):
    """The shaders of one registered op, at one case."""

    op: str  # the registered op: that of one step
    key: str
    shapes: Mapping[str, Sequence[int]]
    attrs: Mapping[str, Any]
    sizes: Mapping[str, int]
    flops: int | None
    current: str
    reference: str  # the registered shader, whose results the others must match
    timings: Mapping[str, Timing]
    faulty: Mapping[str, str]  # shader → how it went wrong, which bars it from every case
    left_out: Mapping[str, str]  # shader → why it cannot serve this case
    unrelated: Mapping[str, str]  # the same for those that are meant for other dtypes or ops
    winner: str | None = None  # set by `decide`, if a shader stands out from the noise

    @property
    def choice(self) -> str:
        """The shader to use from now on."""
        return self.winner or self.current

    @property
    def telling(self) -> bool:
        """Whether it matters which of the shaders is used."""
        ours = self.timings.get(self.choice)
        return bool(self.winner or (ours and any(map(ours.beats, self.timings.values()))))

    def gflops(self, shader: str) -> float | None:
        return self.flops / self.timings[shader].median / 1e9 if self.flops else None

    def to_json(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "tags": self.key,
            "shapes": self.shapes,
            "attrs": self.attrs,
            "sizes": self.sizes,
            "current": self.current,
            "winner": self.winner,
            "seconds": {name: timing._asdict() for name, timing in self.timings.items()},
            "gflops": {name: self.gflops(name) for name in self.timings},
            "rejected": {**self.unrelated, **self.left_out, **self.faulty},
        }


def decide(contests: Sequence[Contest], barred: Mapping[str, str] = {}) -> list[Contest]:
    """The contests with their winners. A shader that is faulty in one is barred from them all."""
    faults: dict[tuple[str, str], dict[str, str]] = {}
    for contest in contests:
        faults.setdefault((contest.op, contest.key), dict(barred)).update(contest.faulty)
    return [_decided(contest, faults[contest.op, contest.key]) for contest in contests]


def _decided(contest: Contest, faulty: Mapping[str, str]) -> Contest:
    timings = {name: timing for name, timing in contest.timings.items() if name not in faulty}
    winner = None
    if contest.current in timings:
        winner = clear_winner(timings, contest.current)
    elif contest.reference in timings:
        winner = clear_winner(timings, contest.reference) or contest.reference
    elif timings:
        winner = min(timings, key=lambda name: timings[name].median)
    return contest._replace(timings=timings, faulty=faulty, winner=winner)


def clear_winner(timings: Mapping[str, Timing], current: str) -> str | None:
    """The fastest shader, if it clearly beats its rival: the current one, or else the next best."""
    best, *others = sorted(timings, key=lambda name: timings[name].median)
    if not others:
        return None
    rival = current if current in others else others[0]
    return best if timings[best].beats(timings[rival]) else None
