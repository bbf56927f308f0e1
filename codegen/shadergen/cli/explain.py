"""`shadergen explain`."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli.common import (
    built_option,
    config_option,
    json_option,
    output_folder,
    print_json,
    print_table,
)
from shadergen.cli.printing import tell
from shadergen.diagnostics import Report
from shadergen.inspect.built import open_output
from shadergen.inspect.explain import explain, find_profile


@click.command("explain", short_help="Say which shader a look-up gives, and why.")
@click.argument("op")
@click.argument("tags", nargs=-1, metavar="[TAG]...")
@click.option("--device", metavar="PROFILE", help="A profile of the settings, or a JSON file.")
@built_option
@config_option
@json_option
def command(
    op: str,
    tags: tuple[str, ...],
    device: str | None,
    built: Path | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Name the winner of a look-up, and why each other key lost. Exit 1 if there is none.

    \b
    Example:
      shadergen explain conv2d half --device old_phone
    """
    registry = open_output(output_folder(built, config))
    report = Report()
    profile = find_profile(device, registry, config, report) if device else None
    tell(*report)
    answer = explain(registry, op, tags, profile)
    if as_json:
        print_json(answer)
    else:
        click.echo(f"{' '.join([op, *tags])}: {answer['winner'] or 'no shader'}\n")
        rows = ((key["key"], key["shader"], key["lost"] or "wins") for key in answer["keys"])
        print_table(["key", "shader", "verdict"], rows)
        if answer["hint"]:
            click.echo(f"\nhint: {answer['hint']}")
    raise SystemExit(0 if answer["winner"] else 1)
