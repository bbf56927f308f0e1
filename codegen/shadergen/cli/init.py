"""`shadergen init`."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from shadergen.scaffold import create


@click.command("init", short_help="Start a project with one working op.")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Start a project in DIR, with one op, its test and what `pip install` needs.

    \b
    Example:
      shadergen init demo
    """
    for name in create(folder):
        click.echo(f"  {folder / name}")
    click.echo(f"next: cd {shlex.quote(str(folder))} && shadergen build && shadergen test")
