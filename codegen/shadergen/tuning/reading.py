"""The tuning file that `shadergen tune` writes and the user commits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from shadergen.diagnostics import Location, Report, fault
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import lines_of_key, read_json
from shadergen.registry.dispatch import make_key
from shadergen.tuning.entry import FORMATS, TUNING_FORMAT, RankedShader, TunedCase, TuningEntry

Json = dict[str, Any]
_FIELDS = ("op", "device", "tags", "shader", "digest")


def read_document(path: str, files: Files) -> Json:
    """The file as written, with any keys that this version does not use, in today's format."""
    if files.find(path) is None:
        return {"format": TUNING_FORMAT, "entries": []}
    data = read_json(path, files)
    version = data.get("format") if isinstance(data, dict) else None
    if version not in FORMATS:
        hint = "a newer shadergen wrote it: upgrade" if isinstance(version, int) else ""
        raise fault("this is not a tuning file of format 1 or 2", Location(path, 1), hint)
    entries = data.get("entries")
    if not isinstance(entries, list) or not all(_has_text(entry, *_FIELDS) for entry in entries):
        message = f"`entries` must be a list of objects, each with {', '.join(_FIELDS)} as text"
        raise fault(message, Location(path, 1))
    for entry in entries:
        if version == 1 and "cases" in entry:  # the user's own key, in that format
            entry["cases_of_format_1"] = entry.pop("cases")
        cases = entry.get("cases", [])
        for case in cases if isinstance(cases, list) else [None]:
            if problem := _problem(case):
                lines = _lines(data, files.read(path))
                raise fault(problem, Location(path, lines.get(id(case)) or lines.get(id(entry), 1)))
    return {**data, "format": TUNING_FORMAT}


def load_tuning(path: str, files: Files, report: Report) -> list[TuningEntry]:
    document: Json = {"entries": []}
    with report.collecting():
        document = read_document(path, files)
    lines = _lines(document, files.read(path)) if document["entries"] else {}

    def where(data: Json) -> Location:
        return Location(path, lines.get(id(data), 0))

    return [
        TuningEntry(
            *subject(entry),
            overall=read_case(winner(entry), where(entry)),
            cases=tuple(read_case(case, where(case)) for case in entry.get("cases", ())),
        )
        for entry in document["entries"]
    ]


def subject(entry: Mapping[str, Any]) -> tuple[str, str, str]:
    return entry["op"], entry["device"], make_key([entry["tags"]])


def read_case(data: Json, where: Location) -> TunedCase:
    others = [
        RankedShader(name, each["digest"], each["percent"])
        for name, each in data.get("others", {}).items()
    ]
    others.sort(key=lambda place: (place.percent, place.shader))
    return TunedCase(
        sizes=data.get("sizes", {}),
        ranking=(RankedShader(data["shader"], data["digest"], 100), *others),
        reference=str(data.get("reference", "")),
        reference_digest=str(data.get("reference_digest", "")),
        where=where,
    )


def winner(data: Json) -> Json:
    """The keys that an entry has in common with a case."""
    return {k: data[k] for k in ("shader", "digest", "reference", "reference_digest") if k in data}


def _has_text(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(key), str) for key in keys)


def _is_whole(value: Any, least: int) -> bool:
    return type(value) is int and least <= value < 2**64


def _problem(case: Any) -> str:
    if not _has_text(case, "shader", "digest"):
        return "`cases` must be a list of objects, each with shader and digest as text"
    sizes, others = case.get("sizes"), case.get("others", {})
    if not isinstance(sizes, dict) or not all(
        name.isidentifier() and _is_whole(size, 0) for name, size in sizes.items()
    ):
        return "a case's `sizes` must map names to whole numbers from 0 to 2^64 - 1"
    if not isinstance(others, dict) or not all(
        _has_text(other, "digest") and _is_whole(other.get("percent"), 1)
        for other in others.values()
    ):
        return "a case's `others` must give each shader a digest, and a whole percent above 0"
    return ""


def _lines(document: Json, text: str) -> dict[int, int]:
    """The line of each object's "shader" key, by the object's id."""
    lines = lines_of_key("shader", text)
    return dict(zip(map(id, _holders(document["entries"])), lines, strict=False))


def _holders(objects: Any) -> Iterator[Json]:
    """The entries and cases, in the order of their "shader" keys."""
    for each in objects if isinstance(objects, list) else ():
        for key in each if isinstance(each, dict) else ():
            if key == "shader":
                yield each
            elif key == "cases":
                yield from _holders(each[key])
