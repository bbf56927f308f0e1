"""The two kinds of file in a remote cache. Each is sealed, so that damage is noticed.

A pack holds the cache entries of some variants of one template. An index lists a template's recent
packs, newest first, with the start of each of their keys. It is only a hint: a listed pack may be
gone, and an entry counts only by the whole key that it carries itself.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Mapping

from shadergen.cache.store import decode_entry, encode_entry
from shadergen.model.jobs import Outcome
from shadergen.storage import digest, seal, unseal

Index = dict[str, list[str]]  # a pack's name → the hints of its keys

_HINT_LENGTH = 8
_SIZE_BYTES = 4


class Damaged(Exception):
    """A file is not as a build wrote it."""


def index_path(name: str) -> str:
    return f"indexes/{name}"


def pack_path(name: str) -> str:
    return f"packs/{name}"


def hint_of(key: str) -> str:
    return key[:_HINT_LENGTH]


def encode_pack(outcomes: Mapping[str, Outcome]) -> bytes:
    entries = (encode_entry(key, outcome) for key, outcome in outcomes.items())
    return _close(b"pack", b"".join(len(e).to_bytes(_SIZE_BYTES, "big") + e for e in entries))


def decode_pack(sealed: bytes) -> dict[str, Outcome]:
    data, at, outcomes = _open(b"pack", sealed), 0, {}
    while at < len(data):
        start = at + _SIZE_BYTES
        at = start + int.from_bytes(data[at:start], "big")
        try:
            key, outcome = data[start : data.index(b"\n", start)], decode_entry(data[start:at])
            outcomes[key.decode()] = outcome
        except (ValueError, TypeError):
            raise Damaged from None
        if digest(outcome.spirv or b"") != outcome.digest:
            raise Damaged
    return outcomes


def encode_index(index: Index) -> bytes:
    return _close(b"index", json.dumps({name: " ".join(index[name]) for name in index}).encode())


def decode_index(sealed: bytes) -> Index:
    try:
        index = {name: text.split() for name, text in json.loads(_open(b"index", sealed)).items()}
    except (ValueError, AttributeError):
        raise Damaged from None
    if not all(re.fullmatch("[0-9a-f]{32}", name) for name in index):  # each becomes a path
        raise Damaged
    return index


def extended(index: Index, new: Index, room: float) -> Index:
    """With the new packs in front, and as many old ones as make `room` hints in all."""
    result = {name: sorted({*hints, *index.get(name, ())}) for name, hints in new.items()}
    room -= sum(map(len, result.values()))
    for name, hints in index.items():
        if name not in result and (room := room - len(hints)) >= 0:
            result[name] = hints
    return result


def _close(kind: bytes, data: bytes) -> bytes:
    return seal(kind + zlib.compress(data, 1))


def _open(kind: bytes, sealed: bytes) -> bytes:
    data = unseal(sealed)
    if data is None or not data.startswith(kind):
        raise Damaged
    try:
        return zlib.decompress(data[len(kind) :])
    except zlib.error:
        raise Damaged from None
