"""`shadergen adopt`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from shadergen import adopt
from shadergen.adopt import checking
from shadergen.builder.listener import Listener
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import Report, display, plural


@click.command(
    "adopt",
    short_help="Turn a script that calls glslc or glslang into a project.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option(
    "-o",
    "--output",
    "folder",
    default=".",
    type=click.Path(file_okay=False),
    help="Where the settings and params go [default: here].",
)
@click.option(
    "--commands",
    "database",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Start from a compilation database, in place of a COMMAND.",
)
@click.option(
    "--check", is_flag=True, help="Change nothing; exit 1 if COMMAND and the params differ."
)
def command(words: tuple[str, ...], folder: str, database: Path | None, check: bool) -> None:
    """Run COMMAND once, and write settings and params that build the shaders that it compiled.

    It must find the compiler through PATH, or take its path as {glslc} in an argument.

    \b
    Example:
      shadergen adopt -- python compile_shaders.py --compiler {glslc}
    """
    if bool(words) == bool(database):
        raise click.UsageError("give either a COMMAND after --, or --commands FILE")
    home, report = Path(os.path.abspath(folder)), Report()
    if check and database:
        raise click.UsageError("--check needs a COMMAND")
    if check:
        count, diagnostics = checking.check(home, words, Listener(say=tell))
        tell(*diagnostics)
        if any(each.severity == "error" for each in diagnostics):
            raise SystemExit(1)
        click.echo(f"the params give the command's {plural(count, 'shader')}")
        return
    try:
        adoption = adopt.observe(home, words, database, Listener(say=tell), report)
    finally:
        tell(*report)
    for path in adoption.files:
        click.echo(f"wrote {display(path)}")
    with progress() as listener:
        result = adopt.build(home, listener)
    same, diagnostics = adopt.compare(adoption, result)
    tell(*result.diagnostics, *diagnostics)
    shaders = plural(len(adoption.shaders), "shader")
    click.echo(
        f"{same:,} of {shaders} in {display(result.output)} have the bytes that the calls gave"
    )
    raise SystemExit(1 if any(each.severity == "error" for each in diagnostics) else 0)
