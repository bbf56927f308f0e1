"""`shadergen tune`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import click

from shadergen.builder import pipeline
from shadergen.cli import op_options
from shadergen.cli.common import config_option, json_option, print_json, print_table
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import DeviceError, display, fault
from shadergen.inputs.settings import load_settings
from shadergen.inspect.built import open_output, require_ops
from shadergen.ops.definition import Op
from shadergen.tuning.contest import Contest, decide
from shadergen.tuning.writing import record


@click.command("tune", short_help="Find the fastest shader of an op on this device.")
@click.argument("name", metavar="OP")
@op_options.shape_option
@op_options.attr_option
@click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    help="One for each type variable, in order [default: the first of each].",
)
@op_options.device_option
@click.option(
    "--rounds",
    type=click.IntRange(5),
    default=15,
    show_default=True,
    help="Timings of each shader.",
)
@op_options.timeout_option
@click.option("--dry-run", is_flag=True, help="Measure, but record nothing.")
@config_option
@json_option
def command(
    name: str,
    shapes: list[dict[str, tuple[int, ...]]],
    attrs: dict[str, list[Any]],
    dtypes: tuple[str, ...],
    device: str | None,
    rounds: int,
    timeout: float,
    dry_run: bool,
    config: str | None,
    as_json: bool,
) -> None:
    """Time every shader that could serve OP, and record this device's winner at each case.

    \b
    Example:
      shadergen tune matmul --shape a=256,256 --shape b=256,256 --shape a=1,2048 --shape b=2048,8
    """
    try:
        from shadergen.runtime.library import Library
        from shadergen.runtime.selection import Case
        from shadergen.tuning.measure import measure
    except ModuleNotFoundError as missing:
        raise DeviceError.extra_missing(missing) from None

    cases = [Case(*case) for case in op_options.cases(shapes, attrs)]
    settings = load_settings({"config": config})
    with progress() as listener:
        built = pipeline.run(settings, listener=listener)
    tell(*built.diagnostics)
    require_ops(built.output)
    with Library(open_output(built.output), device, settings.cache_dir) as lib:
        try:
            typing = _typing(lib[name].definition, dtypes)
        except LookupError as error:
            raise fault(str(error)) from None
        try:
            measured = measure(
                lib,
                name,
                cases,
                typing,
                device=device,
                cache_dir=settings.cache_dir,
                rounds=rounds,
                seconds=timeout,
            )
        except (TypeError, ValueError) as error:
            raise click.UsageError(str(error)) from None

    contests = decide(measured)
    file = None
    if not dry_run and record(settings, lib.registry, lib.device.name, contests):
        pipeline.run(settings)
        file = display(settings.tuning)
    if as_json:
        ops = [contest.to_json() for contest in contests]
        print_json({"device": lib.device.name, "file": file, "ops": ops})
    else:
        for _, of_one_op in groupby(contests, lambda contest: contest.op):
            _print(list(of_one_op), lib.device.name)
        click.echo(f"recorded in {file}: commit that file" if file else "nothing was recorded")
    if not all(contest.timings for contest in contests):
        raise SystemExit(1)


def _typing(op: Op, dtypes: tuple[str, ...]) -> dict[str, str]:
    typing = op.typing_for(dtypes)
    if typing is not None:
        return typing
    known = "; ".join(" ".join(typing.values()) for typing in op.typings()) or "no choice of dtype"
    raise click.BadParameter(f"{op.name} offers {known}", param_hint="--dtype")


def _print(contests: Sequence[Contest], device: str) -> None:
    """One registered op: a row for each shader, and a column for each case."""
    click.echo(f"{contests[0].op} ({contests[0].key}) on {device}")
    cases = {f"case {number}": contest for number, contest in enumerate(contests, 1)}
    for label, contest in cases.items():
        click.echo(f"{label}: {_spell(contest)}")
    names = sorted({name for contest in contests for name in contest.timings})
    columns = [_column(contest, names) for contest in contests]
    click.echo()
    print_table(("shader", *cases), zip(names, *columns, strict=True))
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
        spread = f"({(high - low) / median:.0%})"
        rate = ""
        if gflops := contest.gflops(name):
            rate = f" {gflops:7.{4 if gflops < 1 else 2 if gflops < 100 else 0}f} GFLOP/s"
        cells[name] = f"{median * 1e6:,.1f} us {spread:>6}{rate}"
    width = max(map(len, cells.values()), default=0)
    return [
        cells.get(name, "-").rjust(width) + (" *" if name == contest.choice else "")
        for name in names
    ]


def _verdict(contest: Contest) -> str:
    if not contest.timings:
        return f"no winner: without {contest.reference}, no results could be checked"
    if contest.winner:
        before = f" (it was {contest.current})" if contest.current != contest.winner else ""
        return f"winner: {contest.winner}{before}"
    several = len(contest.timings) > 1
    doubt = "the difference is within the noise" if several else "there is no other candidate"
    return f"no winner: {doubt}, so {contest.current} stays"
