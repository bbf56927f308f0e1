"""`shadergen diff`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from shadergen.cli.common import json_option, print_json
from shadergen.inspect.built import language_of, read_manifest
from shadergen.inspect.diff import compare


@click.command("diff", short_help="Compare two outputs.")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@json_option
def command(old: Path, new: Path, markdown: bool, as_json: bool) -> None:
    """Compare two output folders, or their manifest.json files.

    \b
    Example:
      shadergen diff base/generated generated --markdown
    """
    manifests = read_manifest(old), read_manifest(new)
    changes = compare(*manifests)
    if as_json:
        print_json(changes)
        return
    sections = {title: items for title, items in _sections(changes).items() if items}
    counts = ", ".join(f"{len(changes[kind])} {kind}" for kind in ("added", "removed", "changed"))
    code = " to ".join(dict.fromkeys(language_of(each).target.name for each in manifests))
    click.echo(
        f"Shaders: {counts}. {code}: {_size(changes['size'])}." if sections else "No changes."
    )
    for title, items in sections.items():
        click.echo(f"\n### {title}\n" if markdown else f"\n{title}")
        for subject, details in items:
            if markdown:
                click.echo("\n  - ".join([f"- {_code(subject)}", *map(_code, details)]))
            else:
                click.echo("\n    ".join([f"  {subject}", *details]))


def _sections(changes: dict[str, Any]) -> dict[str, list[tuple[str, list[str]]]]:
    return {
        "Added": [(name, []) for name in changes["added"]],
        "Removed": [(name, []) for name in changes["removed"]],
        "Changed": [(name, list(_details(each))) for name, each in changes["changed"].items()],
        "Op definitions": [(f"{name}: {change}", []) for name, change in changes["ops"].items()],
        "Dispatch": [(_route(each), []) for each in changes["dispatch"]],
    }


def _route(change: dict[str, Any]) -> str:
    old, new = change["old"] or "none", change["new"] or "none"
    return f"{change['op']} [{change['key']}]: {old} -> {new}"


def _details(change: dict[str, Any]) -> Iterator[str]:
    for kind, detail in change.items():
        if kind == "code":
            yield f"code, {_size(change['size'])}" if "size" in change else "code"
        elif "added" in detail:
            yield from (f"{kind}: - {line}" for line in detail["removed"])
            yield from (f"{kind}: + {line}" for line in detail["added"])
        elif kind != "size":
            yield f"{kind}: {detail['old']!r} -> {detail['new']!r}"


def _size(size: dict[str, int]) -> str:
    return f"{size['old']:,} -> {size['new']:,} bytes ({size['new'] - size['old']:+,})"


def _code(text: str) -> str:
    """A code span that no text can end early."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{' '.join(text.splitlines())}{padding}{fence}"
