"""`shadergen gen-vulkan-spv` as the group lists it. `drop_in` does the work."""

import click

from shadergen.cli.drop_in import run


@click.command(
    "gen-vulkan-spv",
    short_help="Stand in for ExecuTorch's or PyTorch's gen_vulkan_spv.py.",
    add_help_option=False,
    context_settings={"ignore_unknown_options": True},
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    run(arguments)
