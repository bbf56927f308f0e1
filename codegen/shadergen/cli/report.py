"""`shadergen report`."""

from __future__ import annotations

from pathlib import Path

import click

from shadergen.cli.common import built_option, gpu_option, output_folder
from shadergen.cli.figures import figures_of
from shadergen.inspect.report import report
from shadergen.transaction import Transaction


@click.command("report", short_help="Write an HTML page about the built shaders.")
@click.option(
    "-o",
    "--output",
    "page",
    required=True,
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    help="The page; - for stdout.",
)
@built_option
@gpu_option
def command(page: str, built: Path | None, gpus: tuple[str, ...]) -> None:
    """Write one self-contained page: ops and keys, coverage, sizes, figures, and a search.

    \b
    Example:
      shadergen report -o shaders.html
    """
    output = output_folder(built)
    data = report(output, *figures_of([output], gpus)).encode("utf-8", "replace")
    if page == "-":
        click.echo(data, nl=False)
    else:
        with Transaction() as transaction:
            transaction.write_named(page, data)
        click.echo(f"wrote {page}", err=True)
