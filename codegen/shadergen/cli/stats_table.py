"""The table that `shadergen stats` prints."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import click

from shadergen.cli.common import print_table
from shadergen.diagnostics import some
from shadergen.stats.model import FIGURES, MEASURED, Measurement


def print_figures(results: Sequence[Measurement]) -> None:
    for (gpu, driver), of_one in groupby(results, lambda each: (each.gpu, each.driver)):
        own = list(of_one)
        click.echo(f"{gpu} ({driver})")
        if measured := [each for each in own if each.status == MEASURED]:
            _table(measured)
        others: dict[str, list[str]] = {}
        for each in own:
            if each.status != MEASURED:
                others.setdefault(each.problem.replace(f"{each.shader}: ", ""), []).append(
                    each.label
                )
        for problem, labels in others.items():
            click.echo(f"not compiled, since {problem}: {some(labels, 8)}")
        click.echo()


def _table(results: Sequence[Measurement]) -> None:
    """An unknown driver gets its own figures."""
    ours = [name for name in FIGURES if any(getattr(each, name) is not None for each in results)]
    names = ours or list(dict.fromkeys(name for each in results for name in each.raw))
    rows = [
        (
            each.shader,
            *((each._asdict() if ours else each.raw).get(name, "") for name in names),
            _constants(each),
        )
        for each in results
    ]
    print_table(("shader", *names, "constants" * any(row[-1] for row in rows)), rows)


def _constants(result: Measurement) -> str:
    groups: dict[str, list[str]] = {}
    for name, value in result.constants.items():
        groups.setdefault(result.constants_from[name], []).append(f"{name}={str(value).lower()}")
    return "; ".join(f"{' '.join(each)} ({source})" for source, each in sorted(groups.items()))
