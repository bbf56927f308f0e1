"""What the commands share: options, and printing."""

from __future__ import annotations

import atexit
import gc
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

from shadergen.builder.listener import Listener
from shadergen.diagnostics import Diagnostic, display, plural
from shadergen.inputs.settings import load_settings
from shadergen.model.result import BuildResult

_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}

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


def spare_the_collector() -> None:
    """For a process that ends after one build, which makes many objects and little garbage."""
    gc.disable()
    atexit.register(gc.freeze)


def output_folder(built: Path | None) -> Path:
    return built or load_settings({}).output


def tell(*diagnostics: Diagnostic) -> None:
    for diagnostic in diagnostics:
        label = f"{diagnostic.severity}:"
        styled = (
            label
            if os.environ.get("NO_COLOR")
            else click.style(label, _COLORS[diagnostic.severity], bold=True)
        )
        click.echo(str(diagnostic).replace(f" {label} ", f" {styled} ", 1), err=True)


def fail(*diagnostics: Diagnostic) -> NoReturn:
    tell(*diagnostics)
    raise SystemExit(1)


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


def summary(result: BuildResult, seconds: float) -> str:
    counts = f"{result.compiled:,} compiled, {result.cached:,} cached"
    shaders = plural(result.shaders, "shader")
    return f"{shaders} in {display(result.output)} ({counts}, {seconds:.2f} s)"


@contextmanager
def progress() -> Iterator[Listener]:
    """A bar on a terminal, once there is something to wait for."""
    bars: list[Any] = []

    def start(total: int) -> None:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

            columns = ("building", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            bars.append((bar, bar.add_task("", total=total)))
            bar.start()

    def tick() -> None:
        for bar, task in bars:
            bar.advance(task)

    try:
        yield Listener(tell, start, tick)
    finally:
        for bar, _ in bars:
            bar.stop()
