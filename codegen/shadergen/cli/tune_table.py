"""The table that `shadergen tune` prints."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import click

from shadergen.cli.common import print_table
from shadergen.tuning.contest import Contest


def print_contests(contests: Sequence[Contest], device: str) -> None:
    """One registered op: a row for each shader, and a column for each case."""
    click.echo(f"{contests[0].op} ({contests[0].key}) on {device}")
    cases = {f"case {number}": contest for number, contest in enumerate(contests, 1)}
    for label, contest in cases.items():
        click.echo(f"{label}: {_spell(contest)}")
    names = sorted({name for contest in contests for name in contest.timings})
    columns = [_column(contest, names) for contest in contests]
    click.echo()
    print_table(("shader", *cases), zip(names, *columns, strict=True))
    click.echo("each time is a median; the middle half of the timings lies within its spread")
    click.echo()

    reasons: dict[tuple[str, str], list[str]] = {}
    for label, contest in cases.items():
        for reason in {**contest.left_out, **contest.faulty}.items():
            reasons.setdefault(reason, []).append(label)
    for (name, why), labels in reasons.items():
        where = f" in {', '.join(labels)}" if len(labels) < len(cases) else ""
        click.echo(f"rejected {name}{where}: {why}")
    for label, contest in cases.items():
        click.echo(f"{label}, {_verdict(contest)}" if len(cases) > 1 else _verdict(contest))
    click.echo()


def _spell(contest: Contest) -> str:
    values = {**contest.shapes, **contest.attrs}.items()
    return " ".join(f"{name}={re.sub('[][ ]', '', json.dumps(value))}" for name, value in values)


def _column(contest: Contest, names: Sequence[str]) -> list[str]:
    """Padded, so that the digits line up."""
    cells = {}
    for name, (low, median, high) in contest.timings.items():
        spread = f"(spread {(high - low) / median:.0%})"
        rate = ""
        if gflops := contest.gflops(name):
            rate = f" {gflops:7.{4 if gflops < 1 else 2 if gflops < 100 else 0}f} GFLOP/s"
        cells[name] = f"{median * 1e6:,.1f} us {spread:>13}{rate}"
    width = max(map(len, cells.values()), default=0)
    return [
        cells.get(name, "-").rjust(width) + (" *" if name == contest.choice else "")
        for name in names
    ]


def _verdict(contest: Contest) -> str:
    if not contest.timings:
        if contest.reference in contest.faulty:
            return f"no winner: mend {contest.reference}, the registered shader, first"
        return f"no winner: without {contest.reference}, no results could be checked"
    if contest.winner:
        before = f" (it was {contest.current})" if contest.current != contest.winner else ""
        return f"winner: {contest.winner}{before}"
    several = len(contest.timings) > 1
    if contest.telling:
        return f"{contest.current} stays: no other is clearly faster"
    doubt = "the difference is within the noise" if several else "there is no other candidate"
    return f"no winner: {doubt}, so {contest.current} stays"
