"""`shadergen report`."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli.common import built_option, output_folder
from shadergen.storage import write_atomically
from shadergen.tools.report import report


@click.command("report", short_help="Write an HTML page about the built shaders.")
@click.option(
    "-o", "--output", "page", required=True, type=click.Path(dir_okay=False), help="The page."
)
@built_option
def command(page: str, built: Path | None) -> None:
    """Write one self-contained page: ops and keys, coverage, sizes, and a search.

    \b
    Example:
      shadergen report -o shaders.html
    """
    write_atomically(page, report(output_folder(built)).encode("utf-8", "replace"))
    click.echo(f"wrote {page}")
