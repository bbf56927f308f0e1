"""`shadergen test`."""

from __future__ import annotations

import shlex
from contextlib import closing
from typing import Any

import click

from shadergen.cli import op_options
from shadergen.cli.common import config_option, json_option, print_json
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import needing_the_run_extra
from shadergen.inputs.settings import load_settings
from shadergen.ops.reading import find_references


@click.command("test", short_help="Check every shader of each op against its reference.")
@click.argument("ops", metavar="[OP]...", nargs=-1)
@click.option(
    "--cases",
    type=click.IntRange(1),
    default=40,
    show_default=True,
    help="How many shapes each shader gets.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Decides the shapes and the inputs.",
)
@op_options.shape_option
@op_options.attr_option
@op_options.dtype_option("all")
@click.option("--shader", "shaders", multiple=True, metavar="GLOB", help="Test only these.")
@op_options.device_option
@op_options.timeout_option
@config_option
@json_option
def command(
    ops: tuple[str, ...],
    cases: int,
    seed: int,
    shapes: list[dict[str, tuple[int, ...]]],
    attrs: dict[str, list[Any]],
    dtypes: tuple[str, ...],
    shaders: tuple[str, ...],
    device: str | None,
    timeout: float,
    config: str | None,
    as_json: bool,
) -> None:
    """Build, and run every shader that could serve an op on many shapes, in checking mode.

    \b
    Examples:
      shadergen test
      shadergen test matmul --shape a=5,3 --shape b=3,7
    """
    with needing_the_run_extra():
        from shadergen.runtime.selection import Case
        from shadergen.testing.bench import Bench
        from shadergen.testing.outcomes import Request
        from shadergen.testing.reporting import Reporter
        from shadergen.testing.session import Session
        from shadergen.workers.worker import Worker

    given = [Case(*case) for case in op_options.cases(shapes, attrs)]
    if len(given) > 1 and not shapes[0]:
        raise click.BadParameter("without --shape, give each attr once", param_hint="--attr")
    request = Request(ops, shaders, dtypes, given, cases, seed, timeout)
    settings = load_settings({"config": config})
    registry = op_options.build(settings)
    with closing(Worker(Bench, registry, device, settings.cache_dir, True)) as worker:
        session = Session(worker, registry, find_references(settings), request)
        with progress("testing") as listener:
            listener.start(session.total)
            for _ in session.run():
                listener.tick(1)

    shared = {"--seed": seed, "--device": device, "--config": config}
    if timeout != op_options.DEFAULT_TIMEOUT:
        shared["--timeout"] = f"{timeout:g}"
    options = [f"{flag} {shlex.quote(str(v))}" for flag, v in shared.items() if v is not None]
    reporter = Reporter(session.findings, " ".join(options))
    errors = reporter.errors()
    if as_json:
        print_json({"seed": seed, "ok": not errors, **reporter.to_json()})
    else:
        click.echo("\n".join(reporter.lines()))
    tell(*errors)
    if errors:
        raise SystemExit(1)
