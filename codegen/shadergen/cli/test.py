"""`shadergen test`."""

from __future__ import annotations

import shlex
from typing import Any

import click

from shadergen.cli import op_options
from shadergen.cli.common import config_option, json_option, print_json
from shadergen.cli.printing import tell
from shadergen.diagnostics import needing_the_run_extra
from shadergen.inputs.settings import load_settings


def _sizes(
    context: click.Context, parameter: click.Parameter, value: str | None
) -> tuple[int, ...]:
    known = {str(2**power): 2**power for power in range(2, 8)}
    words = [] if value is None else [word.strip() for word in value.split(",")]
    if not known.keys() >= set(words):
        raise click.BadParameter(f"expected some of {','.join(known)}, got {value!r}")
    return tuple(sorted({known[word] for word in words}))


@click.command("test", short_help="Check every shader of each op against its reference.")
@click.argument("ops", metavar="[OP]...", nargs=-1)
@click.option(
    "--cases",
    type=click.IntRange(1),
    default=op_options.CASES,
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
@click.option(
    "--subgroup-sizes",
    metavar="N,N",
    callback=_sizes,
    help="For the simulator [default: those that the profiles allow, else 4 to 128].",
)
@click.option("--coverage", is_flag=True, help="List the lines that no case ran.")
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
    subgroup_sizes: tuple[int, ...],
    coverage: bool,
    timeout: float,
    config: str | None,
    as_json: bool,
) -> None:
    """Build, and run every shader that could serve an op on many shapes.

    Each runs in the simulator, which finds what only other GPUs would show, and on the device.

    \b
    Examples:
      shadergen test
      shadergen test matmul --shape a=5,3 --shape b=3,7
    """
    with needing_the_run_extra():
        from shadergen.runtime.selection import Case
        from shadergen.testing.outcomes import Request
        from shadergen.testing.reporting import Reporter

    given = [Case(*case) for case in op_options.cases(shapes, attrs)]
    if len(given) > 1 and not shapes[0]:
        raise click.BadParameter("without --shape, give each attr once", param_hint="--attr")
    request = Request(ops, shaders, dtypes, given, cases, seed, timeout, subgroup_sizes)
    settings = load_settings({"config": config})
    setup = op_options.bench_setup(settings, op_options.build(settings), device)
    findings = op_options.run_tests(settings, setup, request)

    shared = {"--seed": seed, "--device": device, "--config": config}
    if subgroup_sizes:
        shared["--subgroup-sizes"] = ",".join(map(str, subgroup_sizes))
    if timeout != op_options.DEFAULT_TIMEOUT:
        shared["--timeout"] = f"{timeout:g}"
    options = [f"{flag} {shlex.quote(str(v))}" for flag, v in shared.items() if v is not None]
    reporter = Reporter(findings, " ".join(options), coverage)
    errors = reporter.errors()
    if as_json:
        print_json({"seed": seed, "ok": not errors, **reporter.to_json()})
    else:
        click.echo("\n".join(reporter.lines()))
    tell(*errors)
    if errors:
        raise SystemExit(1)
