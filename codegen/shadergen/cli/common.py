"""What the commands share: options, and printing data."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from shadergen.inputs.settings import load_settings, read_setting
from shadergen.languages import CHOICES
from shadergen.model.settings import SETTINGS, Settings
from shadergen.presets import PRESETS

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")
config_option = click.option(
    "--config", type=click.Path(dir_okay=False), help="The settings file [default: the nearest]."
)
gpu_option = click.option(
    "--gpu",
    "gpus",
    multiple=True,
    metavar="NAME",
    help="A device, or a chip that Mesa imitates [default: those of the settings].",
)
built_option = click.option(
    "--from",
    "built",
    type=click.Path(file_okay=False, path_type=Path),
    help="Read this output folder [default: that of the settings].",
)
_TYPES: dict[object, Any] = {
    "path": click.Path(),
    "file": click.Path(dir_okay=False),
    "folder": click.Path(file_okay=False),
    "files": click.Path(dir_okay=False),
    "paths": click.Path(file_okay=False),
    "languages": click.Choice(CHOICES),
    "preset": click.Choice(list(PRESETS)),
}


def setting_options(*names: str, **changes: Any) -> Callable[[Any], Any]:
    """`changes` are arguments of `click.option`, for a command that has its own words."""

    def decorate(command: Any) -> Any:
        for name in reversed(names):
            command = _option(name, changes)(command)
        return command

    return decorate


def _option(name: str, changes: dict[str, Any]) -> Callable[[Any], Any]:
    setting = SETTINGS[name]
    flags = setting.flag.split()
    details: dict[str, Any] = {
        "help": setting.help,
        "metavar": None if flags[-1].startswith("-") else flags.pop(),
        "type": _TYPES.get(setting.reader),
        "multiple": isinstance(Settings._field_defaults.get(name), (tuple, dict)),
        "callback": _checked if setting.checked else None,
    }
    if isinstance(setting.reader, tuple):
        details["type"] = click.Choice(setting.reader)
    elif isinstance(setting.reader, range):
        details["type"] = int
    elif setting.reader == "switch":
        flags[-1] += f"/--no-{flags[-1].removeprefix('--')}"
        details["default"] = None  # leaves it to the environment and the file
    elif setting.reader == "defines":  # `load_settings` reads them, once it knows the preset
        name, details["callback"] = "define", _assignments
    return click.option(*flags, name, **details | changes)


def _checked(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    try:
        if value is not None:
            read_setting(str(parameter.name), value, Path.cwd())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return value


def _assignments(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    for value in values:
        if "=" not in value or not value.partition("=")[0].strip().isidentifier():
            raise click.BadParameter(f"expected KEY=VALUE, got {value!r}")
    return values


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
