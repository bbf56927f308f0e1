"""A source's variants as one product of axes, with conditions for its gaps and for each macro."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from shadergen import sandbox
from shadergen.adopt import conditions
from shadergen.adopt.conditions import Column
from shadergen.adopt.folding import Values
from shadergen.adopt.slots import Family, SlotTable, cut, find_family
from shadergen.adopt.writing import FlowMapping, typed, unused
from shadergen.inputs.params import DEFAULTS, ENTRY_KEYS, FORALL
from shadergen.model.variants import READ_BY_SHADERGEN

Json = dict[str, Any]

# Parameters that are no macros: what `optimize` is, and the start of the source's name.
LEVEL, SOURCE = "level", "source"
_SPARSEST = 12  # a product has at most so many times its variants
_MOST_SLOTS = 24
_NO_MACROS = (LEVEL, "VK_VERSION", "STAGE")


class ProductForm(NamedTuple):
    entry: Json
    stem: str  # a text with placeholders that gives SOURCE, if the variants have that


def as_product(
    variants: Mapping[str, Values], shared: Mapping[str, list[str]], cost: Callable[[Json], int]
) -> ProductForm | None:
    """`shared` has each family's words in the whole project."""
    family = find_family(variants)
    table = cut(variants, family)
    spelled = {name: "_".join(filter(None, row)) for name, row in table.rows.items()}
    names = {key for values in variants.values() for key in values}
    is_plain = all(re.fullmatch(r"[A-Za-z]\w*", name) for name in names)
    if (
        not is_plain
        or list(spelled) != list(spelled.values())
        or len(table.mergeable()) > _MOST_SLOTS
    ):
        return None

    def attempt(table: SlotTable) -> tuple[float, SlotTable, ProductForm | None]:
        taken = {*names, *READ_BY_SHADERGEN, *ENTRY_KEYS}
        product = _SlotProduct(variants, table, family, taken, shared)
        form = product.form() if product.size <= _SPARSEST * len(variants) else None
        return cost(form.entry) + len(form.stem) if form else 1e9 + product.size, table, form

    best = attempt(table)
    while merges := best[1].mergeable():  # neighbours that say one thing, as `id` and `id_fast` do
        other = min((attempt(best[1].merged(at)) for at in merges), key=lambda each: each[0])
        if other[0] > best[0]:
            break
        best = other
    return best[2]


class _SlotProduct:
    """The first slot gives the listed variants, and each other that varies gives an axis."""

    def __init__(
        self,
        variants: Mapping[str, Values],
        table: SlotTable,
        family: Family | None,
        taken: set[str],
        shared: Mapping[str, list[str]],
    ) -> None:
        self._rows, self._taken = list(table.rows.values()), taken
        self._values = [typed(variants[name]) for name in table.rows]
        self._words = [table.words(at) for at in range(len(self._rows[0]))]
        self._family_slot = table.family_slot
        self._prefix = family.prefix if family and table.family_slot else ""
        if self._family_slot:
            own, every = self._words[self._family_slot], shared.get(self._prefix, [])
            if set(own) <= set(every) and 2 * len(own) > len(every):
                self._words[self._family_slot] = every
        self.size = math.prod(map(len, self._words))

    def form(self) -> ProductForm | None:
        combinations = list(itertools.product(*self._words))
        if len({"_".join(filter(None, each)) for each in combinations}) < len(combinations):
            return None
        members = self._take_members()
        names = dict.fromkeys(name for values in self._values for name in values)
        columns = {name: conditions.column([v.get(name) for v in self._values]) for name in names}
        defaults = {n: next(iter(columns.pop(n))) for n in list(columns) if len(columns[n]) == 1}
        sources = columns.pop(SOURCE, None)
        axes, keys = self._axes(columns)
        table = {keys[at]: self._column(at, self._rows) for at in keys}

        derived: Json = {}
        for name, values in sorted(columns.items(), key=lambda pair: len(pair[0])):
            if name not in axes:
                derived[name] = self._formula(values, table, derived, columns)
        if members and self._family_slot:
            name = f"{self._prefix}${{{keys[self._family_slot]}.upper()}}"
            derived[name] = (
                next(iter(members)) if len(members) == 1 else conditions.formula(members, table)
            )
        real, everywhere = (
            set(self._rows),
            {keys[at]: self._column(at, combinations) for at in keys},
        )
        by_reality = conditions.column([each in real for each in combinations])
        gaps = conditions.rules(by_reality.get(False, 0), by_reality[True], everywhere)
        listed = [FlowMapping(NAME=head) for head in self._words[0]]
        entry = {DEFAULTS: FlowMapping(defaults), FORALL: axes, "shader_variants": listed}
        parts = {**entry, "derived": derived, "exclude": gaps}
        stem = conditions.formula(sources, table) if sources else ""
        return ProductForm({key: value for key, value in parts.items() if value}, stem)

    def _take_members(self) -> Column:
        """Takes the family's macro out of each variant's values, and gives the column of them."""
        if not self._family_slot:
            return {}
        names = [self._prefix + row[self._family_slot].upper() for row in self._rows]
        return conditions.column([v.pop(n, None) for v, n in zip(self._values, names, strict=True)])

    def _column(self, at: int, rows: list[tuple[str, ...]]) -> Column:
        """Its values are numbers if all words of the slot are."""
        found = {**dict.fromkeys(self._words[at], 0), **conditions.column([r[at] for r in rows])}
        numbers = typed({word: word for word in found}).values()
        is_numeric = at not in (0, self._family_slot) and str not in map(type, numbers)
        return dict(zip(numbers, found.values(), strict=True)) if is_numeric else found

    def _axes(self, columns: Mapping[str, Column]) -> tuple[Json, dict[int, str]]:
        """The axes, and the parameter that has the word of each slot that varies."""
        axes: Json = {}
        keys = {0: "VARIANT_NAME"} if len(self._words[0]) > 1 else {}
        for at, words in list(enumerate(self._words))[1:]:
            own = self._column(at, self._rows)
            same = [name for name, values in columns.items() if values == own and name not in axes]
            key = same[0] if same else unused(self._name(at, own, columns), {*self._taken, *axes})
            axes[key] = words if str in map(type, own) else sorted(own)
            keys.update({at: key} if len(words) > 1 else {})
        return axes, keys

    def _name(self, at: int, own: Column, columns: Mapping[str, Column]) -> str:
        """After its family, a macro that it decides, or the words that its values start with."""

        def is_decided(values: Column) -> bool:
            is_varied = len(values) > 1 + (None in values)
            return is_varied and _decides(own, values)

        starts = {word.partition("_")[0] for word in self._words[at] if word}
        macros = [n for n in columns if is_decided(columns[n]) and n not in _NO_MACROS]
        if at == self._family_slot:
            name = self._prefix.strip("_")
        elif len(starts) == 1 and ("" in own or len(own) == 1):
            name = starts.pop()
        else:
            some = sorted(starts) if 1 < len(starts) <= 3 else [min(starts), "other"]
            closest = sorted(macros, key=lambda each: (-len(columns[each]), len(each)))
            name = closest[0] if closest else "_or_".join(some)
        name = name.lower() if name[:1].isalpha() else f"with_{name.lower()}"
        return f"{name}_name" if name in self._taken or sandbox.is_reserved(name) else name

    def _formula(
        self,
        values: Column,
        table: Mapping[str, Column],
        known: Json,
        columns: Mapping[str, Column],
    ) -> str:
        """From the axes, or from one earlier parameter that decides it."""
        deciding = (name for name in known if _decides(columns[name], values))
        tables = [table, *({name: columns[name]} for name in deciding)]
        return min((conditions.formula(values, each) for each in tables), key=len)


def _decides(one: Column, other: Column) -> bool:
    """Whether variants that agree in one agree in the other."""
    return all(any(not group & ~each for each in other.values()) for group in one.values())
