"""`shadergen diff`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from shadergen.cli.common import gpu_option, json_option, print_json
from shadergen.cli.figures import figures_of
from shadergen.diagnostics import some
from shadergen.inspect.built import read_manifest, target_of
from shadergen.inspect.diff import compare, figure_changes, parameter_changes

_KINDS = ("in their interface", "only in their code", "only in parameters or comments")
_LONGEST_COMMENT = 60_000  # GitHub takes 65,536 characters
_MOST_IN_AN_ITEM = 10


@click.command("diff", short_help="Compare two outputs.")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@gpu_option
@json_option
def command(old: Path, new: Path, markdown: bool, gpus: tuple[str, ...], as_json: bool) -> None:
    """Compare two output folders, or their manifest.json files.

    \b
    Example:
      shadergen diff base/generated generated --markdown
    """
    manifests = read_manifest(old), read_manifest(new)
    changes = compare(*manifests)
    if any(figures := figures_of([old, new], gpus)):
        changes["figures"] = figure_changes(*figures)
    if as_json:
        print_json(changes)
        return
    sections = {title: items for title, items in _sections(changes).items() if items}
    counts = ", ".join(f"{len(changes[kind])} {kind}" for kind in ("added", "removed", "changed"))
    code = " to ".join(dict.fromkeys(target_of(each).name for each in manifests))
    lines = [f"Shaders: {counts}. {code}: {_size(changes['size'])}." if sections else "No changes."]
    kinds = Counter(map(_kind, changes["changed"].values()))
    if kinds:
        lines.append(f"Changed: {', '.join(f'{kinds[k]} {k}' for k in _KINDS if k in kinds)}.")
    for title, items in sections.items():
        lines.append(f"\n### {title}\n" if markdown else f"\n{title}")
        if markdown:
            lines += _markdown(items, _LONGEST_COMMENT // len(sections))
        else:
            lines += ["\n    ".join([f"  {subject}", *details]) for subject, details in items]
    click.echo("\n".join(lines))


def _kind(change: dict[str, Any]) -> str:
    """The weightiest."""
    if change.keys() & {"interface", "features", "extensions", "stage", "subgroup_size"}:
        return _KINDS[0]
    return _KINDS[1 if "code" in change else 2]


def _markdown(items: list[tuple[str, list[str]]], room: int) -> Iterator[str]:
    """Subjects with the same details are one item. What does not fit is only counted."""
    groups: dict[tuple[str, ...] | str, list[str]] = {}
    for subject, details in items:
        groups.setdefault(tuple(details) or subject, []).append(subject)
    left = len(items)
    for key, subjects in groups.items():
        shown = key if isinstance(key, tuple) else ()
        item = "\n  - ".join(
            [f"- {some(map(_code, subjects), _MOST_IN_AN_ITEM)}", *map(_code, shown)]
        )
        if (room := room - len(item) - 1) < 0:
            yield f"- and {left:,} more; `shadergen diff` without `--markdown` lists all"
            return
        left -= len(subjects)
        yield item


def _sections(changes: dict[str, Any]) -> dict[str, list[tuple[str, list[str]]]]:
    changed = sorted(changes["changed"].items(), key=lambda pair: _KINDS.index(_kind(pair[1])))
    return {
        "Figures": [
            (f"{e['shader']} on {e['gpu']}", list(_figures(e))) for e in changes.get("figures", ())
        ],
        "Added": [(name, []) for name in changes["added"]],
        "Removed": [(name, []) for name in changes["removed"]],
        "Changed": [(name, list(_details(each))) for name, each in changed],
        "Op definitions": [(f"{name}: {change}", []) for name, change in changes["ops"].items()],
        "Dispatch": [(_route(each), []) for each in changes["dispatch"]],
    }


def _figures(change: dict[str, Any]) -> Iterator[str]:
    for name, (old, new) in change["changes"].items():
        yield f"{name}: {'none' if old is None else old} -> {'none' if new is None else new}"


def _route(change: dict[str, Any]) -> str:
    old, new = change["old"] or "none", change["new"] or "none"
    return f"{change['op']} [{change['key']}]: {old} -> {new}"


def _details(change: dict[str, Any]) -> Iterator[str]:
    for kind, detail in change.items():
        if kind == "code":
            yield f"code, {_size(change['size'])}" if "size" in change else "code"
        elif kind == "params":
            pairs = parameter_changes(detail["old"], detail["new"]).items()
            yield from (f"parameter {name}: {old!r} -> {new!r}" for name, (old, new) in pairs)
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
