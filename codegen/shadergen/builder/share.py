"""Which shaders a shard compiles. The project alone decides that, so all machines agree.

What a shader costs is not known before it is compiled, and the size of its source says little. So
each shard gets as many shaders, and a template that has many variants is dealt out among several.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from shadergen.builder.expansion import Expanded
from shadergen.builder.tools import Beyond, Compiled, Work
from shadergen.cache import keys
from shadergen.inputs.project import Project
from shadergen.model.settings import Shard
from shadergen.render.renderer import Rendered

# A share has at least so many parts. More would even out the cost further, but a part costs the
# final build a request.
_PARTS = 36


class Share(Work):
    """Passes one shard's shaders on to `work`."""

    def __init__(
        self, work: Work, project: Project, expansions: Sequence[Expanded], shard: Shard
    ) -> None:
        self._work, self._own = work, shard.number - 1
        self._owners = owners = _deal(project, expansions, shard.of)
        self._first_owners: dict[object, int] = {}  # by source
        self.size = sum(owner == self._own for owner in owners.values())
        # A template that is not rendered here still has its params checked.
        self.expansions = [
            each
            if any(owners[variant.name] == self._own for variant in each.selected)
            else each._replace(selected=[])
            for each in expansions
        ]
        self._templates = {v.name: each.source for each in expansions for v in each.selected}

    def add(self, rendered: Rendered) -> None:
        # Variants with one source are compiled once, so they stay together.
        name, job = rendered.variant.name, rendered.job
        source = (self._templates[name], keys.key_of(keys.inputs_of(job, "")))
        self._owners[name] = self._first_owners.setdefault(source, self._owners[name])
        if self._owners[name] == self._own:
            self._work.add(rendered)

    def wait_for(self, names: Sequence[str]) -> dict[str, Compiled]:
        return self._work.wait_for([name for name in names if self._owners[name] == self._own])

    def publish(self, parts: Sequence[Sequence[Rendered]]) -> None:
        by_owner: dict[int, list[Rendered]] = {}
        for rendered in (rendered for part in parts for rendered in part):
            by_owner.setdefault(self._owners[rendered.variant.name], []).append(rendered)
        self._work.publish(list(by_owner.values()))

    def finish(self) -> Beyond:
        return self._work.finish()


def _deal(project: Project, expansions: Sequence[Expanded], shards: int) -> dict[str, int]:
    """Each shader's shard, from 0. The largest templates go first, to the emptiest shards."""

    def rank(each: Expanded) -> tuple[int, int, str]:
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
