"""What the commands share: options, and printing data."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from shadergen.inputs.settings import load_settings

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")
config_option = click.option(
    "--config", type=click.Path(dir_okay=False), help="The settings file [default: the nearest]."
)
built_option = click.option(
    "--from",
    "built",
    type=click.Path(file_okay=False, path_type=Path),
    help="Read this output folder [default: that of the settings].",
)


def remote_options(command: Callable[..., None]) -> Callable[..., None]:
    url = click.option(
        "--remote-cache",
        metavar="URL",
        help="A cache behind the local one: s3://, gs://, a folder.",
    )
    read_only = click.option(
        "--remote-read-only/--no-remote-read-only", default=None, help="Store nothing there."
    )
    return url(read_only(command))


def output_folder(built: Path | None, config: str | None = None) -> Path:
    return built or load_settings({"config": config}).output


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, which survive a pipe. Numbers are set to the right."""
    table = [[heading.upper() for heading in headings], *rows]
    cells = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [type(cell) is int for cell in table[-1]]
    for row in cells:
        padded = (
            c.rjust(w) if n else c.ljust(w) for c, w, n in zip(row, widths, numeric, strict=True)
        )
        click.echo("  ".join(padded).rstrip())
