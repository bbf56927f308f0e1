"""The record of an output folder's last good build: one file in the cache.

It holds shadergen's fingerprint, JSON, the folder's list of files, and the units' sections. Units
read much the same files, so the JSON has each answer once, and a unit gives their indices.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.settings import Settings
from shadergen.model.units import Catalog, Code, Reads, Source, Survey, Unit, Written
from shadergen.model.variants import Template
from shadergen.storage import digest, own_fingerprint, read_or_none, seal, unseal, write_atomically


class Record(NamedTuple):
    context: str  # a digest of the settings and the compiler; nothing is reused under another
    survey: Survey
    units: list[Unit]
    catalog: Catalog | None
    written: Written


def empty_record(context: str = "") -> Record:
    return Record(context, Survey({}, {}), [], None, Written("", {}, {}))


OF_ANOTHER_SHADERGEN = empty_record("another shadergen")


def _path(settings: Settings) -> Path:
    return settings.cache_dir / "builds" / digest(str(settings.output))


def load_record(settings: Settings) -> Record:
    data = unseal(read_or_none(_path(settings)))
    if data is None:
        return empty_record()
    if not data.startswith(f"{own_fingerprint()}\n".encode()):
        return OF_ANOTHER_SHADERGEN
    head, listing, sections = data.partition(b"\n")[2].split(b"\0", 2)
    (context, survey, units, catalog, written), answers = json.loads(head)
    return Record(
        context,
        Survey(*survey),
        [_unit(fields, answers, sections) for fields in units],
        _catalog(catalog),
        Written(*written)._replace(listing=listing.decode()),
    )


def _unit(fields: list[Any], answers: list[Any], data: bytes) -> Unit:
    unit = Unit(*fields)
    template, params_file, entry = unit.source
    places: Any = unit.sections
    indices: Any = unit.reads
    return unit._replace(
        source=Source(Template(*template), params_file, entry),
        reads=Reads(*(dict(map(answers.__getitem__, each)) for each in indices)),
        where=Location(*unit.where),
        codes=[Code(*code) for code in unit.codes],
        diagnostics=_diagnostics(unit.diagnostics),
        sections={name: data[start:end] for name, (start, end) in places.items()},
    )


def _catalog(fields: list[Any]) -> Catalog:
    catalog = Catalog(*fields)
    diagnostics = _diagnostics(catalog.diagnostics)
    return catalog._replace(reads=Reads(*catalog.reads), diagnostics=diagnostics)


def _diagnostics(stored: list[Any]) -> list[Diagnostic]:
    return [Diagnostic.restore(fields) for fields in stored]


class _Answers:
    """Within one build a question has one answer, whichever unit asked it."""

    def __init__(self) -> None:
        self.items: list[tuple[str, Any]] = []
        self._known: list[dict[str, int]] = [{} for _ in Reads._fields]

    def indices(self, reads: Reads) -> Any:
        kinds: list[Mapping[str, Any]] = [reads.digests, reads.found, reads.named]
        result = []
        for known, answers in zip(self._known, kinds, strict=True):
            for question in answers.keys() - known.keys():
                known[question] = len(self.items)
                self.items.append((question, answers[question]))
            result.append([known[question] for question in answers])
        return result


def save_record(settings: Settings, record: Record) -> int:
    """Gives how much the cache grew. A cache that cannot be written only costs time."""
    sections: list[bytes] = []
    units, end = [], 0
    answers = _Answers()
    for unit in record.units:
        places: Any = {}
        for name, section in unit.sections.items():
            places[name] = (end, end + len(section))
            sections.append(section)
            end += len(section)
        units.append(unit._replace(sections=places, reads=answers.indices(unit.reads)))
    written = record.written._replace(listing="")
    head = json.dumps(
        [record._replace(units=units, written=written), answers.items], check_circular=False
    )
    data = seal(
        b"".join([f"{own_fingerprint()}\n{head}\0{record.written.listing}\0".encode(), *sections])
    )
    path = _path(settings)
    try:
        before = path.stat().st_size if path.exists() else 0
        write_atomically(path, data)
    except OSError:
        return 0
    return len(data) - before


def forget_record(settings: Settings) -> None:
    with suppress(OSError):
        os.unlink(_path(settings))
