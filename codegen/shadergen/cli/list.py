"""`shadergen list`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from shadergen.cli.common import (
    built_option,
    config_option,
    json_option,
    output_folder,
    print_json,
    print_table,
)
from shadergen.inspect.built import read_manifest, registrations


@click.command("list", short_help="List the shaders, or the ops and their keys.")
@click.argument("patterns", nargs=-1, metavar="[GLOB]...")
@click.option("--ops", "by_op", is_flag=True, help="One row for each op and key.")
@click.option("--op", metavar="GLOB", help="Only shaders registered for such an op.")
@click.option("--template", metavar="GLOB", help="Only variants of such a template.")
@click.option("--feature", metavar="GLOB", help="Only shaders that need such a feature.")
@click.option("--sort", type=click.Choice(["name", "size"]), default="name", show_default=True)
@click.option("--dry-run", is_flag=True, help="List what a build would make, without compiling.")
@built_option
@config_option
@json_option
def command(
    patterns: tuple[str, ...],
    by_op: bool,
    op: str | None,
    template: str | None,
    feature: str | None,
    sort: str,
    dry_run: bool,
    built: Path | None,
    config: str | None,
    as_json: bool,
) -> None:
    """List the built shaders whose names match a GLOB, or all of them.

    \b
    Example:
      shadergen list "conv*" --feature shaderFloat16 --sort size
    """
    if dry_run and (built or feature or sort == "size"):
        raise click.UsageError("--dry-run has no output folder, features or sizes")
    manifest = _foreseen(config) if dry_run else read_manifest(output_folder(built, config))
    registered = registrations(manifest)
    shaders = [
        {
            "name": name,
            "template": shader["template"],
            "size": shader["size"],
            "keys": [{"op": each, "key": key} for each, key in registered[name]],
            "features": shader["interface"]["required_features"],
        }
        for name, shader in manifest["shaders"].items()
        if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])
        and _any_match([each for each, _ in registered[name]], op)
        and _any_match([shader["template"]], template)
        and _any_match(shader["interface"]["required_features"], feature)
    ]
    if by_op:
        rows = [
            {**key, "shader": shader["name"], "size": shader["size"]}
            for shader in shaders
            for key in shader["keys"]
            if _any_match([key["op"]], op)
        ]
        rows.sort(key=lambda row: (row["op"], row["key"]))
    else:
        rows = shaders
    if sort == "size":
        rows.sort(key=lambda row: -row["size"])

    if as_json:
        print_json(rows)
    elif dry_run and by_op:
        print_table(["op", "key", "shader"], (list(row.values())[:3] for row in rows))
    elif by_op:
        print_table(["op", "key", "shader", "bytes"], (tuple(row.values()) for row in rows))
    else:
        cells = []
        for row in rows:
            keys = " ".join(f"{each}:{key}" for each, key in registered[row["name"]])
            cells.append((row["name"], row["size"], keys, " ".join(row["features"])))
        if dry_run:
            print_table(["shader", "op:key"], (each[::2] for each in cells))
        else:
            print_table(["shader", "bytes", "op:key", "features"], cells)


def _foreseen(config: str | None) -> dict[str, Any]:
    """As much of the next build's manifest as is known without a compiler."""
    from shadergen.builder import dry_run
    from shadergen.builder.listener import Listener
    from shadergen.cli.printing import tell
    from shadergen.inputs.settings import load_settings
    from shadergen.registry.dispatch import make_key

    manifest: dict[str, Any] = {"shaders": {}, "table": {}}
    unknown: dict[str, Any] = {"size": None, "interface": {"required_features": []}}
    for each in dry_run.variants(load_settings({"config": config}), Listener(tell)):
        manifest["shaders"][each.variant.name] = {"template": each.variant.template.name, **unknown}
        for op, key, _ in each.registrations:
            manifest["table"].setdefault(op, {})[make_key([key])] = each.variant.name
    return manifest


def _any_match(names: list[str], pattern: str | None) -> bool:
    return pattern is None or any(fnmatchcase(name, pattern) for name in names)
