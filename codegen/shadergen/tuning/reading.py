"""The tuning file that `shadergen tune` writes and the user commits."""

from __future__ import annotations

import re
from typing import Any

from shadergen.diagnostics import Location, Report, fault
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import read_json
from shadergen.registry.dispatch import make_key
from shadergen.tuning.entry import TUNING_FORMAT, Tuned

_FIELDS = ("op", "device", "tags", "shader", "digest")
_OPTIONAL_FIELDS = ("reference", "reference_digest")


def read_entries(path: str, files: Files) -> list[dict[str, Any]]:
    """The entries as written, with any keys that this version does not use."""
    if files.find(path) is None:
        return []
    data = read_json(path, files)
    version = data.get("format") if isinstance(data, dict) else None
    if version != TUNING_FORMAT:
        hint = "a newer shadergen wrote it: upgrade" if isinstance(version, int) else ""
        raise fault(f"this is not a tuning file of format {TUNING_FORMAT}", Location(path, 1), hint)
    entries = data.get("entries")
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in _FIELDS)
        for entry in entries
    ):
        message = f"`entries` must be a list of objects, each with {', '.join(_FIELDS)} as text"
        raise fault(message, Location(path, 1))
    return entries


def load_tuning(path: str, files: Files, report: Report) -> list[Tuned]:
    entries = []
    with report.collecting():
        entries = read_entries(path, files)
    text = files.read(path) if entries else ""
    lines = [text.count("\n", 0, match.start()) + 1 for match in re.finditer(r'"shader"\s*:', text)]
    # `json` keeps no positions, so the nth "shader" key stands for the nth entry.
    return [
        _tuned(entry, Location(path, lines[index] if index < len(lines) else 0))
        for index, entry in enumerate(entries)
    ]


def _tuned(entry: dict[str, Any], where: Location) -> Tuned:
    op, device, tags, shader, digest = (entry[key] for key in _FIELDS)
    reference, reference_digest = (str(entry.get(key, "")) for key in _OPTIONAL_FIELDS)
    return Tuned(op, device, make_key([tags]), shader, digest, reference, reference_digest, where)
