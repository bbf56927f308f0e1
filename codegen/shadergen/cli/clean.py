"""`shadergen clean`."""

from __future__ import annotations

from typing import Any

import click

from shadergen.builder.record import load_record
from shadergen.cli.common import config_option, json_option, print_json, setting_options
from shadergen.cli.printing import tell
from shadergen.diagnostics import display, plural
from shadergen.emit.folder import Folder
from shadergen.emit.writer import Writer
from shadergen.inputs.settings import load_settings
from shadergen.store.eviction import clear
from shadergen.store.keys import record_key
from shadergen.store.local import Store


@click.command("clean", short_help="Remove what a build wrote.")
@setting_options("output", help="[default: generated]")
@click.option("--cache", is_flag=True, help="Also empty the cache, which all projects share.")
@setting_options("cache_dir")
@config_option
@json_option
def command(cache: bool, as_json: bool, **flags: Any) -> None:
    """Remove the build's own files from the output folder, and no others.

    \b
    Example:
      shadergen clean --cache
    """
    settings = load_settings(flags)
    remembered = load_record(settings).written.listing
    writer = Writer(settings, Folder(settings.output, tell), remembered)
    removed = writer.clean()
    tell(*writer.notes)
    freed = clear(settings.cache_dir) if cache else 0
    Store(settings.cache_dir).forget(record_key(settings.output))
    if as_json:
        print_json({"files": removed, "cache_bytes": freed})
    else:
        also = f", and {freed / 1e6:,.1f} MB from the cache" if cache else ""
        click.echo(f"removed {plural(removed, 'file')} from {display(settings.output)}{also}")
