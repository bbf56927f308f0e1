"""`shadergen tune`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import click

from shadergen.builder import pipeline
from shadergen.cli.common import config_option, json_option, print_json, print_table
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import DeviceError, display, fault
from shadergen.inputs.settings import load_settings
from shadergen.inspect.built import open_output
from shadergen.ops.definition import Op
from shadergen.tuning.contest import Contest, decide
from shadergen.tuning.writing import record


def _shapes(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    """The shapes of each case. An input that a case does not name keeps its last shape."""
    cases: list[dict[str, tuple[int, ...]]] = [{}]
    named: set[str] = set()
    for value in values:
        if not (match := re.fullmatch(r"(\w+)=((?:[0-9]{1,18}[,x])*[0-9]{1,18})?", value)):
            raise click.BadParameter(f"expected INPUT=SIZE,SIZE,..., got {value!r}")
        if match[1] in named:
            cases.append(dict(cases[-1]))
            named.clear()
        named.add(match[1])
        cases[-1][match[1]] = tuple(map(int, re.findall("[0-9]+", match[2] or "")))
    return cases


def _attrs(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    attrs: dict[str, list[Any]] = {}
    for value in values:
        name, _, text = value.partition("=")
        try:
            attrs.setdefault(name, []).append(json.loads(f"[{text}]" if "," in text else text))
        except (ValueError, RecursionError):
            expected = "NAME=VALUE with a number, true, false or sizes with commas"
            raise click.BadParameter(f"expected {expected}, got {value!r}") from None
    return attrs


def _cases(shapes: list[Any], attrs: dict[str, list[Any]]) -> list[tuple[Any, dict[str, Any]]]:
    """Shapes or an attr that are given once serve every case."""
    count = len(shapes) if len(shapes) > 1 else max(map(len, attrs.values()), default=1)
    for name, values in attrs.items():
        if len(values) not in (1, count):
            problem = f"give {name} once, or once for each of the {count} cases"
            raise click.BadParameter(f"{problem}, not {len(values)} times", param_hint="--attr")
    return [
        (shapes[at % len(shapes)], {name: each[at % len(each)] for name, each in attrs.items()})
        for at in range(count)
    ]


@click.command("tune", short_help="Find the fastest shader of an op on this device.")
@click.argument("name", metavar="OP")
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="INPUT=SIZES",
    callback=_shapes,
    help="The shape of an input; give one for each. Naming one again starts another case.",
)
@click.option(
    "--attr",
    "attrs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_attrs,
    help="An attr of the op: once for all cases, or once for each.",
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
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="A shader that takes longer counts as hung.",
)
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

    cases = [Case(*case) for case in _cases(shapes, attrs)]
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
