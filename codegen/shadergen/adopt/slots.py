"""Cuts the names of a source's variants into slots, each of which can become an axis.

In `mul_q4_0_f16_fast` and `mul_q8_0_f32` the slots hold mul; q4_0 or q8_0; f16 or f32; and fast or
nothing. A **family** is a set of macros that are named after a part of the name, as `DATA_Q4_0` is.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from shadergen.adopt.folding import Values
from shadergen.model.variants import shader_name

Row = tuple[str, ...]  # a word for each slot, which may be empty

_LEAST_FAMILY = 3
_NEW_SLOT, _NEW_WORD = 8, 2  # the costs of fitting a name into the slots so far


class Family(NamedTuple):
    prefix: str
    members: dict[str, str]  # by variant: the part of its name


class SlotTable(NamedTuple):
    rows: dict[str, Row]  # by variant
    family_slot: int | None

    def merged(self, at: int) -> SlotTable:
        """With a slot and the next as one."""
        rows = {
            name: (*row[:at], "_".join(filter(None, row[at : at + 2])), *row[at + 2 :])
            for name, row in self.rows.items()
        }
        slot = self.family_slot
        return SlotTable(rows, slot - (slot > at) if slot is not None else None)

    def mergeable(self) -> list[int]:
        width = len(next(iter(self.rows.values())))
        return [at for at in range(width - 1) if self.family_slot not in (at, at + 1)]

    def words(self, at: int) -> list[str]:
        return sorted({row[at] for row in self.rows.values()})


class _Word(NamedTuple):
    text: str
    of_family: bool


def find_family(variants: Mapping[str, Values]) -> Family | None:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, values in variants.items():
        for macro in values:
            for cut in re.finditer("_", macro):
                word = macro[cut.end() :].lower()
                if macro.isupper() and word and f"_{word}_" in f"{name}_":
                    found[macro[: cut.end()]][name] = word
    families = (Family(*pair) for pair in found.items())
    best = max(families, key=lambda each: len(set(each.members.values())), default=None)
    return best if best and len(set(best.members.values())) >= _LEAST_FAMILY else None


def cut(variants: Mapping[str, Values], family: Family | None) -> SlotTable:
    """The longest names go first, and make the slots that the others are fitted into."""
    members = family.members if family else {}
    words = {name: _words(name, variants[name], members.get(name, "")) for name in variants}
    slots: list[set[_Word]] = []
    placed: dict[str, dict[int, str]] = {}  # by variant: the id of a slot → its word
    for name in sorted(words, key=lambda name: (name not in members, -len(words[name]), name)):
        placed[name] = {}
        places = _fit(words[name], slots)
        for (at, is_new), word in reversed(list(zip(places, words[name], strict=True))):
            if is_new:
                slots.insert(at, set())
            slots[at].add(word)
            placed[name][id(slots[at])] = word.text
    rows = {name: tuple(placed[name].get(id(slot), "") for slot in slots) for name in variants}
    of_family = [at for at, slot in enumerate(slots) if next(iter(slot)).of_family]
    return SlotTable(rows, of_family[0] if len(of_family) == 1 else None)


def _words(name: str, values: Values, member: str) -> list[_Word]:
    """A family's word, and a macro's value, stay whole."""
    spelled = {shader_name(text) for text in values.values() if text}
    whole = sorted((each for each in spelled if re.fullmatch(r"[^_].*[^_]", each)), key=len)
    pattern = "|".join([*map(re.escape, reversed(whole)), r"_*[^_]+(?:__+[^_]*)*_?", "_+"])

    def plain(text: str) -> list[_Word]:
        return [_Word(each, False) for each in re.findall(rf"({pattern})(?:_|$)", text)]

    if not member:
        return plain(name)
    before, _, after = f"{name}_".partition(f"_{member}_")
    return [*plain(before), _Word(member, True), *plain(after[:-1])]


def _fit(words: Sequence[_Word], slots: Sequence[set[_Word]]) -> tuple[tuple[int, bool], ...]:
    """For each word its slot, or the one before which it gets a new one. The first leads."""

    @cache
    def best(word: int, slot: int) -> tuple[int, tuple[tuple[int, bool], ...]]:
        if word == len(words):
            return 0, ()
        cost, rest = best(word + 1, slot)
        choices = [(cost + _NEW_SLOT, ((slot, True), *rest))] if word or not slots else []
        if slot < len(slots) and next(iter(slots[slot])).of_family == words[word].of_family:
            cost, rest = best(word + 1, slot + 1)
            choices.append(
                (cost + _NEW_WORD * (words[word] not in slots[slot]), ((slot, False), *rest))
            )
        if slot < len(slots) and word:
            choices.append(best(word, slot + 1))
        return min(choices)

    return best(0, 0)[1]
