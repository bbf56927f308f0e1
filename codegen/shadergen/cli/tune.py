"""`shadergen tune`."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click
from click.core import ParameterSource

from shadergen.builder import pipeline
from shadergen.cli import op_options
from shadergen.cli.common import config_option, json_option, print_json
from shadergen.cli.printing import tell
from shadergen.cli.tune_table import print_contests
from shadergen.diagnostics import BuildError, display, fault, needing_the_run_extra, plural
from shadergen.inputs.settings import load_settings
from shadergen.model.settings import Settings
from shadergen.ops.definition import Op, no_such_op
from shadergen.registry.internals import op_definitions
from shadergen.tuning.contest import decide
from shadergen.tuning.writing import record
from shadergen.workers.worker import Worker

if TYPE_CHECKING:
    from shadergen.runtime.selection import Case
    from shadergen.tuning.job import TunerJob

_SIMULATED = 2**17
_OF_A_MEASUREMENT = ("shapes", "attrs", "dtypes", "device", "rounds", "timeout", "folder")


@click.command("tune", short_help="Find the fastest shader of an op on a device.")
@click.argument("name", metavar="OP", required=False)
@op_options.shape_option
@op_options.attr_option
@op_options.dtype_option("the first of each")
@op_options.device_option
@click.option(
    "--rounds",
    type=click.IntRange(5),
    default=15,
    show_default=True,
    help="Timings of each shader.",
)
@op_options.timeout_option
@click.option(
    "--emit-cpp",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write a program that measures on a device without Python.",
)
@click.option(
    "--import",
    "printed",
    type=click.File("rb"),
    metavar="FILE",
    help="Record what that program printed.",
)
@click.option("--dry-run", is_flag=True, help="Measure, but record nothing.")
@config_option
@json_option
def command(
    name: str | None,
    shapes: list[dict[str, tuple[int, ...]]],
    attrs: dict[str, list[Any]],
    dtypes: tuple[str, ...],
    device: str | None,
    rounds: int,
    timeout: float,
    folder: Path | None,
    printed: BinaryIO | None,
    dry_run: bool,
    config: str | None,
    as_json: bool,
) -> None:
    """Time every shader that could serve OP, and record this device's winner at each case.

    \b
    Example:
      shadergen tune matmul --shape a=256,256 --shape b=256,256 --shape a=1,2048 --shape b=2048,8
      shadergen tune matmul --shape a=256,256 --shape b=256,256 --emit-cpp tuner
      shadergen tune --import phone.json
    """
    _check_options(click.get_current_context())
    with needing_the_run_extra():
        from shadergen.runtime.selection import Case
        from shadergen.testing.bench import Bench, CannotRun
        from shadergen.testing.functions import BadReference
        from shadergen.testing.judge import judge_for
        from shadergen.testing.lineups import shaders_of
        from shadergen.testing.outcomes import Request, failing_shaders
        from shadergen.tuning import job, results
        from shadergen.tuning.measure import measure

    cases = [Case(*case) for case in op_options.cases(shapes, attrs)]
    settings = load_settings({"config": config})
    registry = op_options.build(settings)

    setup = op_options.bench_setup(settings, registry, device)

    def barred(op: str, dtypes: Iterable[str], own: Iterable[Case]) -> dict[str, str]:
        """Those that fail at the cases that `test` draws, or at these."""
        drawn = Request((op,), (), tuple(dtypes), [Case({}, {})], op_options.CASES, 0, timeout)
        requests = [drawn, *([drawn._replace(given=small)] if (small := _small(own)) else [])]
        tested = (failing_shaders(op_options.run_tests(settings, setup, r)) for r in requests)
        return dict(ChainMap(*tested))

    if printed:
        device, name, dtypes, measured = results.read(printed.read(), printed.name, registry, name)
        cases = [Case({n: tuple(s) for n, s in c.shapes.items()}, c.attrs) for c in measured]
        contests = decide(measured, barred(name, dtypes, cases))
    else:
        if name not in (definitions := op_definitions(registry)):
            raise fault(no_such_op(str(name), registry, setup.folders))
        op = Op.from_json(definitions[name])
        typing = _typing(op, dtypes)
        with closing(Worker(Bench, setup._replace(check=None))) as worker:
            served = shaders_of(registry, None, {op.name: op}, op, typing)
            judge = judge_for(worker, served, setup.folders[op.name], 0, timeout)
            try:
                if folder:
                    work = job.with_feeds(
                        job.make_job(registry, op, typing, cases), judge, registry
                    )
                    defaults = {"device": device or "", "rounds": rounds, "timeout": timeout}
                    _write_tuner(folder, settings, work, defaults, as_json)
                    return
                failing = partial(barred, op.name, typing.values(), cases)
                device, measured = measure(judge, registry, cases, rounds, failing)
            except (TypeError, ValueError, CannotRun) as error:
                raise click.UsageError(str(error)) from None
            except BadReference as error:
                raise BuildError(*error.args) from None
        contests = decide(measured)

    file = None
    if not dry_run and record(settings, registry, device, contests):
        pipeline.run(settings)
        file = display(settings.tuning)
    if as_json:
        ops = [contest.to_json() for contest in contests]
        print_json({"device": device, "file": file, "ops": ops})
    else:
        for _, of_one_op in groupby(contests, lambda contest: contest.op):
            print_contests(list(of_one_op), device)
        what = "recorded" if any(each.winner for each in contests) else "the timings are noted"
        click.echo(f"{what} in {file}: commit that file" if file else "nothing was recorded")
    if not all(contest.timings for contest in contests):
        raise SystemExit(1)


def _small(cases: Iterable[Case]) -> list[Case]:
    """Those that the simulator gets through in a few seconds, each once."""
    distinct = list({repr(case): case for case in cases}.values())
    small = [c for c in distinct if all(math.prod(s) <= _SIMULATED for s in c.shapes.values())]
    if left := len(distinct) - len(small):
        what = f"{plural(left, 'case')} with more than {_SIMULATED:,} elements in a tensor"
        click.echo(f"not simulated: {what}; `shadergen test --shape` does that", err=True)
    return small


def _check_options(context: click.Context) -> None:
    given = {
        each.name: each.opts[0]
        for each in context.command.params
        if context.get_parameter_source(str(each.name)) is ParameterSource.COMMANDLINE
    }
    if "printed" in given:
        if extra := [given[name] for name in _OF_A_MEASUREMENT if name in given]:
            raise click.UsageError(f"--import measures nothing, so it takes no {extra[0]}")
    elif context.params["name"] is None:
        raise click.UsageError("Missing argument 'OP'.")
    if "folder" in given and "dry_run" in given:
        raise click.UsageError("--emit-cpp records nothing; give --dry-run to --import")


def _write_tuner(
    folder: Path, settings: Settings, job: TunerJob, defaults: dict[str, Any], as_json: bool
) -> None:
    from shadergen.emit.tuner import write_tuner

    files, notes = write_tuner(folder, settings, job, defaults)
    tell(*notes)
    if as_json:
        print_json({"folder": display(folder), "files": files})
    else:
        click.echo(f"wrote the tuner to {display(folder)}; its CMakeLists.txt says how to build it")
        click.echo("on the device, run `tuner > FILE`; then here, `shadergen tune --import FILE`")


def _typing(op: Op, dtypes: tuple[str, ...]) -> dict[str, str]:
    typing = op.typing_for(dtypes)
    if typing is not None:
        return typing
    known = "; ".join(" ".join(typing.values()) for typing in op.typings()) or "no choice of dtype"
    raise click.BadParameter(f"{op.name} offers {known}", param_hint="--dtype")
