"""A shader is named after the file that its call writes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from shadergen.model.variants import shader_name
from shadergen.toolchain.drivers.call import Call


def without_repeats(calls: Iterable[Call]) -> list[Call]:
    distinct: dict[object, Call] = {}
    for call in calls:
        distinct.setdefault(call.meaning, call)
    return list(distinct.values())


def by_file(call: Call) -> str:
    return shader_name(os.path.basename(call.output).removesuffix(".spv"))


def by_path(calls: Sequence[Call]) -> Callable[[Call], str]:
    """Names that start with the folders below the one that holds all outputs."""
    top = os.path.commonpath([os.path.dirname(call.output) for call in calls])
    return lambda call: shader_name(os.path.relpath(call.output, top).removesuffix(".spv"))


def clashes(names: Sequence[str]) -> list[list[int]]:
    """The indices of each group of names that differ in letter case at most."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        groups[name.lower()].append(index)
    return [group for group in groups.values() if len(group) > 1]
