"""Takes one module out of a compressed chunk. emit/compress.py describes the format."""

from __future__ import annotations

import struct
import zlib
from itertools import accumulate, compress

# What a word of an instruction is. Each kind has a stream of its own in each module.
KINDS = HEAD, TYPE, RESULT, ID, LITERAL = range(5)
PREFIX_SIZE = 4
WORD_MASK = 0xFFFFFFFF


def kinds_of(counts: list[int] | tuple[int, ...]) -> bytes:
    """The kind of each word of an instruction that has so many of each kind after its head."""
    return b"".join(bytes([kind]) * count for kind, count in enumerate((1, *counts)))


def are(kind: int, kinds: bytes) -> bytes:
    """1 for each word of this kind, and 0 for the others."""
    return kinds.translate(bytes(kind) + b"\1" + bytes(255 - kind))


def results_before_each_id(kinds: bytes) -> list[int]:
    return list(compress(accumulate(are(RESULT, kinds)), are(ID, kinds)))


def decompress(chunk: bytes, offset: int, size: int) -> bytes:
    """`offset` and `size` place the module among the others, as they were before compressing."""
    try:
        sizes, forms, *streams = _sections(zlib.decompress(chunk[PREFIX_SIZE:]))
        starts = [0, *accumulate(_numbers(sizes))]
        own = streams[starts.index(offset) :: len(starts) - 1]
        return _module(_numbers(forms), [_numbers(stream) for stream in own], size // 4)
    except (zlib.error, struct.error, LookupError, ValueError) as error:
        raise ValueError("the compressed SPIR-V is damaged") from error


def _sections(data: bytes) -> list[bytes]:
    (count,) = struct.unpack_from("<I", data)
    ends = list(accumulate(struct.unpack_from(f"<{count}I", data, 4), initial=4 + 4 * count))
    return [data[ends[index] : ends[index + 1]] for index in range(count)]


def _numbers(data: bytes) -> list[int]:
    numbers = []
    number = shift = 0
    for byte in data:
        if byte < 0x80:
            numbers.append(number | byte << shift)
            number = shift = 0
        else:
            number |= (byte & 0x7F) << shift
            shift += 7
    return numbers


def _signed(number: int) -> int:
    return ~(number >> 1) if number & 1 else number >> 1


def _module(form_numbers: list[int], streams: list[list[int]], word_count: int) -> bytes:
    used, types, steps, ids, literals = streams
    forms = {index: form_numbers[5 * index : 5 * index + 5] for index in set(used)}
    lengths = {index: 1 + sum(form[1:]) for index, form in forms.items()}
    if sum(map(lengths.__getitem__, used)) != word_count:
        raise ValueError("the module has another size")
    shapes = {index: kinds_of(form[1:]) for index, form in forms.items()}
    kinds = b"".join(map(shapes.__getitem__, used))
    names = [total & WORD_MASK for total in accumulate(map(_signed, steps))]
    operands = [
        names[before - _signed(code >> 1) if code & 1 else code >> 1]
        for code, before in zip(ids, results_before_each_id(kinds), strict=True)
    ]
    heads = [forms[index][0] for index in used]
    sources = list(map(iter, (heads, [names[place] for place in types], names, operands, literals)))
    return struct.pack(f"<{word_count}I", *map(next, map(sources.__getitem__, kinds)))
