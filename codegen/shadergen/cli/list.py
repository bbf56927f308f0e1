"""`shadergen list`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path

import click

from shadergen.cli.common import built_option, json_option, output_folder, print_json, print_table
from shadergen.inspect.built import read_manifest, registrations


@click.command("list", short_help="List the shaders, or the ops and their keys.")
@click.argument("patterns", nargs=-1, metavar="[GLOB]...")
@click.option("--ops", "by_op", is_flag=True, help="One row for each op and key.")
@click.option("--op", metavar="GLOB", help="Only shaders registered for such an op.")
@click.option("--template", metavar="GLOB", help="Only variants of such a template.")
@click.option("--feature", metavar="GLOB", help="Only shaders that need such a feature.")
@click.option("--sort", type=click.Choice(["name", "size"]), default="name", show_default=True)
@built_option
@json_option
def command(
    patterns: tuple[str, ...],
    by_op: bool,
    op: str | None,
    template: str | None,
    feature: str | None,
    sort: str,
    built: Path | None,
    as_json: bool,
) -> None:
    """List the built shaders whose names match a GLOB, or all of them.

    \b
    Example:
      shadergen list "conv*" --feature shaderFloat16 --sort size
    """
    manifest = read_manifest(output_folder(built))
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
    elif by_op:
        print_table(["op", "key", "shader", "bytes"], (tuple(row.values()) for row in rows))
    else:
        cells = []
        for row in rows:
            keys = " ".join(f"{each}:{key}" for each, key in registered[row["name"]])
            cells.append((row["name"], row["size"], keys, " ".join(row["features"])))
        print_table(["shader", "bytes", "op:key", "features"], cells)


def _any_match(names: list[str], pattern: str | None) -> bool:
    return pattern is None or any(fnmatchcase(name, pattern) for name in names)
