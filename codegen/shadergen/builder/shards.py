"""Which shaders a shard compiles. The project alone decides that, so all machines agree.

What a shader costs is not known before it is compiled, and the size of its source says little. So
each shard gets as many shaders, and a template that has many variants is dealt out among several.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from shadergen.builder.expansion import Expansion
from shadergen.inputs.project import Project

# A share has at least so many parts. More would even out the cost further, but a part costs the
# final build a request.
_PARTS = 36


def deal(project: Project, expansions: Sequence[Expansion], shards: int) -> dict[str, int]:
    """Each shader's shard, from 0. The largest templates go first, to the emptiest shards."""

    def rank(each: Expansion) -> tuple[int, int, str]:
        length = len(project.files.read(each.source.template.path))
        return len(each.selected), length, each.selected[0].name

    total = sum(len(each.selected) for each in expansions)
    loads, owners = [0] * min(shards, total), {}
    for each in sorted((each for each in expansions if each.selected), key=rank, reverse=True):
        count = len(each.selected)
        parts = min(math.ceil(count * shards * _PARTS / total), count, shards)
        emptiest = sorted(range(len(loads)), key=loads.__getitem__)[:parts]
        for index, variant in enumerate(each.selected):
            owner = owners[variant.name] = emptiest[_turn(index, parts)]
            loads[owner] += 1
    return owners


def _turn(index: int, players: int) -> int:
    """Each round has everyone once, but starts with another: no one gets all of an axis's value."""
    digit_sum = 0
    while index and players > 1:
        index, digit = divmod(index, players)
        digit_sum += digit
    return digit_sum % players
