"""Checks of the names of all variants together, and the choice by `--only`."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable, Sequence

from shadergen.diagnostics import Diagnostic, Location, Report, fault, limit_hint

_MAX_NAME = 200  # leaves room for an ending within a file system's 255 bytes


def check_count(declared: Sequence[tuple[int, Location]], limit: int) -> None:
    """`declared` has the size and the place of each params entry."""
    total = sum(size for size, _ in declared)
    if total > limit:
        size, where = max(declared, key=lambda entry: entry[0])
        message = (
            f"the params ask for {total:,} variants ({size:,} here), over the limit of {limit:,}"
        )
        raise fault(message, where, limit_hint("variants"))


def distinct(variants: Iterable[tuple[str, Location]], report: Report) -> dict[str, Location]:
    """The variants that may keep their names. Of two that clash it is the first."""
    kept: dict[str, tuple[str, Location]] = {}
    clashes: dict[tuple[Location, Location], Diagnostic] = {}
    for name, where in variants:
        if not 0 < len(name) <= _MAX_NAME:
            message = f"a shader's name must have 1 to {_MAX_NAME} characters"
            report.error(message, where, "give the variant a short NAME")
        elif name.lower() not in kept:
            kept[name.lower()] = (name, where)
        else:
            other, place = kept[name.lower()]
            message = f"the names '{other}' and '{name}' differ only in letter case"
            if other == name:
                message = f"two shaders are called '{name}'"
            hint = f"the other is at {place}"
            if place == where:
                hint = "two values of an axis give the same suffix"
            clashes.setdefault((place, where), Diagnostic(message, where, hint))
    report.add(*clashes.values())
    return dict(kept.values())


def select(names: Iterable[str], patterns: tuple[str, ...], report: Report) -> set[str]:
    """Later patterns win, and one that starts with `!` drops. With only such, the rest stay."""
    known = set(names)
    kept = set(known) if all(each.startswith("!") for each in patterns) else set()
    for pattern in patterns:
        glob = pattern.removeprefix("!")
        matching = set(filter(re.compile(fnmatch.translate(glob)).match, known))
        if not matching:
            report.error(f"--only '{pattern}' matches no shader", hint=report.suggest(glob, known))
        kept = kept | matching if glob == pattern else kept - matching
    return kept
