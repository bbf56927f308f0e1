"""Compresses a chunk of modules: their words become small numbers that repeat, then zlib runs.

A chunk is the size of its content (four bytes, big-endian), then the content, deflated. The content
is a count of sections and the size of each (four bytes, little-endian), then the sections. Each is
a list of numbers, seven bits to a byte, low bits first:

- the size of each module, in bytes;
- the forms, five numbers each: an instruction's first word, then how many types, results, ids and
  literals follow it, in that order. So a decoder needs to know nothing of SPIR-V;
- for each of the five streams below, that stream of each module.

A module's names are its result ids in order, then any other word that it uses as a type or an id.

- heads: the place of each instruction's form;
- types: a place among the names;
- results: the names, each as its difference from the one before;
- ids: twice a place among the names, or, if odd, twice the distance back from the next result;
- literals: the words as they are.

Differences and distances are folded: 0, -1, 1, -2 become 0, 1, 2, 3. Any words survive all this;
mistaking a literal for an id costs only space. registry/decompress.py and
templates/decompress.cpp.jinja are the decoders.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, count, pairwise
from itertools import compress as select

from shadergen.khronos.spirv import OPCODES
from shadergen.registry.decompress import (
    ID,
    KINDS,
    LITERAL,
    PREFIX_SIZE,
    RESULT,
    TYPE,
    are,
    kinds_of,
    results_before_each_id,
)
from shadergen.spirv.codes import Opcode
from shadergen.spirv.module import HEADER_WORDS

_MAGIC = 0x07230203
# How many ids come before the literals, by an opcode's name or category. Others have only ids.
_LEADING_IDS = {
    "Annotation": 1,
    "Debug": 0,
    "Extension": 0,
    "Mode-Setting": 0,
    "OpCompositeExtract": 1,
    "OpCompositeInsert": 2,
    "OpConstant": 0,
    "OpExtInst": 0xFFFF,  # all, unlike the rest of its category
    "OpLoad": 1,
    "OpLoopMerge": 2,
    "OpMemberName": 1,
    "OpName": 1,
    "OpSelectionMerge": 1,
    "OpSpecConstant": 0,
    "OpStore": 2,
    "OpVariable": 0,
    "OpVectorShuffle": 2,
}

Form = tuple[int, int, int, int, int]


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        rest = number >> 7
        self[number] = bytes([number & 0x7F | 0x80]) + self[rest] if rest else bytes([number])
        return self[number]

    def join(self, numbers: Iterable[int]) -> bytes:
        return b"".join(map(self.__getitem__, numbers))


def compress(modules: Sequence[bytes]) -> bytes:
    varints = _Varints()
    forms: dict[Form, int] = {}
    streams = [list(map(varints.join, _streams(module, forms))) for module in modules]
    sections = [
        varints.join(map(len, modules)),
        varints.join(chain.from_iterable(forms)),
        *(own[kind] for kind in KINDS for own in streams),
    ]
    sizes = struct.pack(f"<{1 + len(sections)}I", len(sections), *map(len, sections))
    content = b"".join([sizes, *sections])
    return len(content).to_bytes(PREFIX_SIZE, "big") + zlib.compress(content, 6)


def _streams(module: bytes, forms: dict[Form, int]) -> list[Iterable[int]]:
    """One for each kind of word. New forms are added to `forms`."""
    words = struct.unpack(f"<{len(module) // 4}I", module)
    heads, last = _instructions(words)
    own = {head: _form(head) for head in dict.fromkeys(heads)}
    places = {head: forms.setdefault(form, len(forms)) for head, form in own.items()}
    shapes = {head: kinds_of(form[1:]) for head, form in own.items()}
    used = list(map(places.__getitem__, heads))
    kinds = b"".join(map(shapes.__getitem__, heads))
    if last:
        used.append(forms.setdefault(last, len(forms)))
        kinds += kinds_of(last[1:])
    types, names, ids, literals = (
        list(select(words, are(kind, kinds))) for kind in (TYPE, RESULT, ID, LITERAL)
    )
    # An id outside the functions is used from all over, so its place repeats; inside one, it is
    # used soon after it is made, so its distance does.
    first_local, end = 0, len(names)
    for head in heads:
        first_local += own[head][RESULT]
        if head & 0xFFFF == Opcode.FUNCTION:
            break
    names += sorted({*types, *ids}.difference(names))
    place_of = dict(zip(names, count())).__getitem__
    codes = [
        2 * _folded(before - place) + 1 if first_local <= place < end else 2 * place
        for place, before in zip(map(place_of, ids), results_before_each_id(kinds), strict=True)
    ]
    steps = [_folded(name - previous) for previous, name in pairwise([0, *names])]
    return [used, map(place_of, types), steps, codes, literals]


def _instructions(words: Sequence[int]) -> tuple[list[int], Form | None]:
    """The first word of each, and a form for all that follows if one is empty or cut short."""
    heads: list[int] = []
    at, end = 0, len(words)
    while at < end:
        head = words[at]
        length = HEADER_WORDS if head == _MAGIC else head >> 16
        if not 0 < length <= end - at:
            return heads, (head, 0, 0, 0, end - at - 1)
        heads.append(head)
        at += length
    return heads, None


@lru_cache(maxsize=4096)
def _form(head: int) -> Form:
    if head == _MAGIC:
        return head, 0, 0, 0, HEADER_WORDS - 1
    operands = (head >> 16) - 1
    opcode = OPCODES.get(head & 0xFFFF)
    if opcode is None or operands < opcode.has_type + opcode.has_result:
        return head, 0, 0, operands, 0
    rest = operands - opcode.has_type - opcode.has_result
    ids = min(rest, _LEADING_IDS.get(opcode.name, _LEADING_IDS.get(opcode.category, rest)))
    return head, int(opcode.has_type), int(opcode.has_result), ids, rest - ids


def _folded(number: int) -> int:
    return 2 * number if number >= 0 else -2 * number - 1
