"""Finds the sources whose calls differ only in a word, which one entry can serve together."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from shadergen.toolchain.drivers.call import Call

Group = Mapping[str, Call]  # the shaders of one source, by name

_FEWEST = 3


def stem_of(call: Call) -> str:
    return os.path.basename(call.source).partition(".")[0]


def find_kin(groups: Sequence[Group]) -> list[list[Group]]:
    """Each group is in one list, most often alone."""
    shapes = [list(_shapes(group)) for group in groups]
    counts = Counter(shape for own in shapes for shape in own)
    found: defaultdict[object, list[Group]] = defaultdict(list)
    for number, (group, own) in enumerate(zip(groups, shapes, strict=True)):
        found[max(own, key=counts.__getitem__, default=number)].append(group)
    lists = ([kin] if len(kin) >= _FEWEST else [[each] for each in kin] for kin in found.values())
    return [kin for each in lists for kin in each]


def _shapes(group: Group) -> Iterator[str]:
    """For each end of its source's name: all about its calls, with that word left out."""
    first = next(iter(group.values()))
    stem = stem_of(first)
    if not re.fullmatch(r"\w+", stem, re.ASCII):
        return
    for start in (0, *(cut.end() for cut in re.finditer("_", stem))):
        word = re.compile(
            rf"(?<![A-Za-z0-9])({stem[start:]}|{stem[start:].upper()})(?![A-Za-z0-9])"
        )
        folder, file = os.path.split(first.source)
        rows = [
            (name, sorted(call.macros.items()), call.optimize, call.target_env)
            for name, call in group.items()
        ]
        shared = (first.stage, first.debug, first.target_spv, first.include_dirs, first.flags)
        texts = sorted(word.sub("*", repr(row)) for row in rows)
        yield repr((folder, word.sub("*", file), shared, first.entry, texts))
