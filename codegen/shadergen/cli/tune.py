"""`shadergen tune`."""

from __future__ import annotations

import json
import re
from typing import Any

import click

from shadergen.builder import pipeline
from shadergen.cli.common import config_option, json_option, print_json, print_table
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import DeviceError, display, fault
from shadergen.inputs.settings import load_settings
from shadergen.inspect.built import open_output
from shadergen.ops.definition import Op
from shadergen.tuning.contest import Contest
from shadergen.tuning.writing import winning_entries, write_entries


def _shapes(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    shapes = {}
    for value in values:
        if not (match := re.fullmatch(r"(\w+)=((?:[0-9]{1,18}[,x])*[0-9]{1,18})?", value)):
            raise click.BadParameter(f"expected INPUT=SIZE,SIZE,..., got {value!r}")
        shapes[match[1]] = tuple(map(int, re.findall("[0-9]+", match[2] or "")))
    return shapes


def _attrs(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    attrs = {}
    for value in values:
        name, _, text = value.partition("=")
        try:
            attrs[name] = json.loads(f"[{text}]" if "," in text else text)
        except (ValueError, RecursionError):
            expected = "NAME=VALUE with a number, true, false or sizes with commas"
            raise click.BadParameter(f"expected {expected}, got {value!r}") from None
    return attrs


@click.command("tune", short_help="Find the fastest shader of an op on this device.")
@click.argument("name", metavar="OP")
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="INPUT=SIZES",
    callback=_shapes,
    help="The shape of an input; give one for each.",
)
@click.option(
    "--attr",
    "attrs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_attrs,
    help="An attr of the op.",
)
@click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    help="One for each type variable, in order [default: the first of each].",
)
@click.option("--device", metavar="INDEX|NAME", help="[default: SHADERGEN_DEVICE, or a real GPU]")
@click.option(
    "--rounds",
    type=click.IntRange(5),
    default=15,
    show_default=True,
    help="Timings of each shader.",
)
@click.option("--dry-run", is_flag=True, help="Measure, but record nothing.")
@config_option
@json_option
def command(
    name: str,
    shapes: dict[str, tuple[int, ...]],
    attrs: dict[str, Any],
    dtypes: tuple[str, ...],
    device: str | None,
    rounds: int,
    dry_run: bool,
    config: str | None,
    as_json: bool,
) -> None:
    """Time every shader that could serve OP, and record a clear winner for this device.

    \b
    Example:
      shadergen tune conv2d_pw --shape x=1,32,56,56 --shape weight=64,32,1,1 --shape bias=64
    """
    try:
        from shadergen.runtime.library import Library
        from shadergen.tuning.measure import tune
    except ModuleNotFoundError as missing:
        raise DeviceError.extra_missing(missing) from None

    settings = load_settings({"config": config})
    with progress() as listener:
        built = pipeline.run(settings, listener=listener)
    tell(*built.diagnostics)
    with Library(open_output(built.output), device, settings.cache_dir) as lib:
        try:
            typing = _typing(lib[name].definition, dtypes)
        except LookupError as error:
            raise fault(str(error)) from None
        try:
            contests = tune(lib, name, shapes, attrs, typing, rounds)
        except (TypeError, ValueError) as error:
            raise click.UsageError(str(error)) from None

    winners = [] if dry_run else winning_entries(contests, lib.registry, lib.device.name)
    if winners:
        write_entries(settings, winners)
        pipeline.run(settings)
    file = display(settings.tuning) if winners else None
    if as_json:
        ops = [contest.to_json() for contest in contests]
        print_json({"device": lib.device.name, "file": file, "ops": ops})
        return
    for contest in contests:
        _print(contest, lib.device.name)
    click.echo(f"recorded in {file}: commit that file" if file else "nothing was recorded")


def _typing(op: Op, dtypes: tuple[str, ...]) -> dict[str, str]:
    typing = op.typing_for(dtypes)
    if typing is not None:
        return typing
    known = "; ".join(" ".join(typing.values()) for typing in op.typings()) or "no choice of dtype"
    raise click.BadParameter(f"{op.name} offers {known}", param_hint="--dtype")


def _print(contest: Contest, device: str) -> None:
    click.echo(f"{contest.op} ({contest.key}) on {device}")
    rows = [
        (
            f"{name} (current)" if name == contest.current else name,
            f"{timing.median * 1e6:,.1f}",
            f"{timing.low * 1e6:,.1f} to {timing.high * 1e6:,.1f}",
        )
        for name, timing in sorted(contest.timings.items(), key=lambda item: item[1].median)
    ]
    print_table(("shader", "microseconds", "quartiles"), rows)
    for name, why in contest.rejected.items():
        click.echo(f"rejected {name}: {why}")
    doubt = "the difference is within the noise" if len(rows) > 1 else "there is no other candidate"
    click.echo(f"winner: {contest.winner}\n" if contest.winner else f"no winner: {doubt}\n")
