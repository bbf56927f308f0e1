"""Diagnostics, progress and summaries. A build with nothing to report does not import click."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shadergen.builder.listener import Listener
from shadergen.diagnostics import BuildError, DeviceError, Diagnostic, Location, display, plural
from shadergen.model.result import Result

_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}


def echo(line: str) -> None:
    if line.isascii():
        print(line, flush=True)
    else:
        import click  # it copes with consoles and locales that cannot show the text

        click.echo(line)


def tell(*diagnostics: Diagnostic) -> None:
    for diagnostic in diagnostics:
        import click

        label = styled = f"{diagnostic.severity}:"
        if not os.environ.get("NO_COLOR"):
            styled = click.style(label, _COLORS[diagnostic.severity], bold=True)
        click.echo(str(diagnostic).replace(f" {label} ", f" {styled} ", 1), err=True)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Ends the process with a message and an exit code, in place of a traceback."""
    # A pipe on Windows has a code page, which lacks most letters. Python does this for stderr.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
        return
    except BuildError as error:
        tell(*error.diagnostics)
    except DeviceError as error:
        tell(Diagnostic(str(error)))
    except BrokenPipeError:  # the reader has gone; Python must not flush to it on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = Location(str(error.filename)) if error.filename else None
        tell(Diagnostic(error.strerror or str(error), where))
    except KeyboardInterrupt:
        print("shadergen: interrupted", file=sys.stderr)
        raise SystemExit(130) from None
    raise SystemExit(1)


def summary(result: Result, seconds: str) -> str:
    counts = f"{result.compiled:,} compiled, {result.cached:,} cached"
    shard, remote = result.shard, result.remote
    place = f"shard {shard.number}/{shard.of}" if shard else display(result.output)
    line = f"{plural(result.shaders, 'shader')} in {place} ({counts}, {seconds} s)"
    if remote:
        line += f"; remote cache: {remote.fetched:,} fetched, {remote.stored:,} stored"
    if result.workers:
        line += f"; {plural(result.workers, 'worker')} helped"
    return line


@contextmanager
def progress(label: str = "building") -> Iterator[Listener]:
    """A bar on a terminal, once there is something to wait for."""
    bars: list[Any] = []

    def start(total: int) -> None:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

            columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            bars.append((bar, bar.add_task("", total=total)))
            bar.start()

    def tick(shaders: int) -> None:
        for bar, task in bars:
            bar.advance(task, shaders)

    try:
        yield Listener(tell, start, tick)
    finally:
        for bar, _ in bars:
            bar.stop()
