"""Writes measured winners into the tuning file, and leaves the rest of it alone."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.registry.dispatch import make_key
from shadergen.registry.internals import digest_of
from shadergen.registry.registry import Registry
from shadergen.storage import write_named
from shadergen.tuning.contest import Contest
from shadergen.tuning.reading import read_document


def winning_entries(
    contests: Iterable[Contest], registry: Registry, device: str
) -> list[dict[str, str]]:
    """An entry for each contest that has a winner. It holds no timings: they would churn a diff."""
    return [
        {
            "op": contest.op,
            "device": device,
            "tags": contest.key,
            "shader": contest.winner,
            "digest": digest_of(registry.shader(contest.winner)),
            "reference": contest.reference,
            "reference_digest": digest_of(registry.shader(contest.reference)),
        }
        for contest in contests
        if contest.winner
    ]


def write_entries(settings: Settings, winners: Iterable[Mapping[str, str]]) -> None:
    """Each replaces the entry for the same op, device and tags, if there is one."""
    path, files = str(settings.tuning), Files(settings.limits.file_size)
    document = read_document(path, files)
    entries = document["entries"]
    for winner in winners:
        same = [entry for entry in entries if _subject(entry) == _subject(winner)]
        for entry in same:
            entry.update(winner)
        if not same:
            entries.append(dict(winner))
    document = {**document, "entries": sorted(entries, key=_subject)}
    write_named(path, f"{json.dumps(document, indent=2)}\n".encode())


def _subject(entry: Mapping[str, Any]) -> tuple[str, str, str]:
    return entry["op"], entry["device"], make_key([entry["tags"]])
