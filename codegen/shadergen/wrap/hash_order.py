"""glslc lists a depfile's headers as libstdc++'s `unordered_set` of strings holds them.

With another C++ library the order differs. The first call of each form shows that, and the order is
then taken from the program.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

_BUCKET_COUNTS = (13, 29, 59, 127, 257, 541, 1109)
_SEED, _FACTOR, _MASK = 0xC70F6907, 0xC6A4A7935BD1E995, 2**64 - 1


def in_hash_order(paths: Sequence[str]) -> list[str]:
    """`paths` are distinct, and in the order in which they were added."""
    hashes = {path: _murmur(os.fsencode(path)) for path in paths}
    held: list[str] = []
    for count in _BUCKET_COUNTS:  # a full set is spread over more buckets, in its own order
        held = _arranged([*held, *paths[len(held) : count]], hashes, count)
        if len(held) == len(paths):
            break
    return held


def _arranged(paths: Iterable[str], hashes: dict[str, int], count: int) -> list[str]:
    """Each goes to the front of its bucket, and each new bucket to the front of all."""
    buckets: dict[int, list[str]] = {}
    for path in paths:
        buckets.setdefault(hashes[path] % count, []).append(path)
    return [path for bucket in buckets.values() for path in bucket][::-1]


def _murmur(data: bytes) -> int:
    def mixed(number: int) -> int:
        number = number * _FACTOR & _MASK
        return number ^ number >> 47

    state = _SEED ^ len(data) * _FACTOR & _MASK
    for at in range(0, len(data), 8):
        word = int.from_bytes(data[at : at + 8], "little")
        state ^= mixed(word) * _FACTOR if at + 8 <= len(data) else word
        state = state * _FACTOR & _MASK
    return mixed(state ^ state >> 47)
