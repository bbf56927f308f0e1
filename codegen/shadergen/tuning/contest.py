"""The outcome of timing an op's shaders, and the rule for a winner."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

_LEAST_GAIN = 0.03


class Timing(NamedTuple):
    """Seconds for one call of the whole op: the median, and the quartiles around it."""

    low: float
    median: float
    high: float


class Contest(NamedTuple):
    op: str  # the registered op: that of one step
    key: str
    current: str
    reference: str  # the registered shader, whose results the others must match
    timings: dict[str, Timing]
    rejected: dict[str, str]  # shader → why
    winner: str | None  # None if nothing stands out from the noise

    def to_json(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "tags": self.key,
            "current": self.current,
            "winner": self.winner,
            "seconds": {name: timing._asdict() for name, timing in self.timings.items()},
            "rejected": self.rejected,
        }


def clear_winner(timings: Mapping[str, Timing], current: str) -> str | None:
    """The fastest shader, if it clearly beats its rival: the current one, or else the next best."""
    best, *others = sorted(timings, key=lambda name: timings[name].median)
    if not others:
        return None
    rival = current if current in others else others[0]
    ours, theirs = timings[best], timings[rival]
    apart = ours.high < theirs.low and ours.median < theirs.median * (1 - _LEAST_GAIN)
    return best if apart else None
