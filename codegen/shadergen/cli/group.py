"""The group of all commands."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

import click

from shadergen import __version__
from shadergen.cli.printing import reporting_errors
from shadergen.diagnostics import nearest

_COMMANDS = (
    "build wrap gen-vulkan-spv gen-wgsl-headers adopt init list show explain diff report test "
    "tune stats lsp schema doctor clean"
).split()


class _LazyGroup(click.Group):
    """Imports only the command that runs."""

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows click would put the names of files in the place of `--only "*"`, and the values
        # of variables into `-D`. It cannot see which arguments were quoted.
        options.setdefault("windows_expand_args", False)
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if not ctx.resilient_parsing and (meant := nearest(cmd_name, _COMMANDS)):
                ctx.fail(f"No such command '{cmd_name}'. Did you mean '{meant}'?")
            return None
        if cmd_name == "gen-vulkan-spv":  # only for the list: `main` gives it a parser of its own
            text = "Stand in for ExecuTorch's or PyTorch's gen_vulkan_spv.py."
            return click.Command(cmd_name, short_help=text, no_args_is_help=True)
        module = importlib.import_module(f"shadergen.cli.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> object:
        with reporting_errors():
            return super().invoke(ctx)


def _print_cmake_dir(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        # As bytes, which on Windows are UTF-8: CMake does not read a pipe in its code page.
        click.echo(os.fsencode((Path(__file__).parent.parent / "cmake").as_posix()))
        context.exit()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="shadergen")
@click.option(
    "--cmake-dir",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_cmake_dir,
    help="Show the folder for CMake's find_package and exit.",
)
def commands() -> None:
    """Turn shader templates and params into SPIR-V and a registry for Python and C++.

    \b
    Example:
      shadergen init demo && cd demo && shadergen build
    """
