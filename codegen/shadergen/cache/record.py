"""The record of an output folder's last good build: one file in the cache.

It holds shadergen's fingerprint, a line of JSON, and then the bytes of the units' sections.
"""

from __future__ import annotations

import json
import os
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
    _, head, sections = data.split(b"\n", 2)
    context, survey, units, catalog, written = json.loads(head)
    return Record(
        context,
        Survey(*survey),
        [_unit(fields, sections) for fields in units],
        _catalog(catalog),
        Written(*written),
    )


def _unit(fields: list[Any], data: bytes) -> Unit:
    unit = Unit(*fields)
    template, params_file, entry = unit.source
    places: Any = unit.sections
    return unit._replace(
        source=Source(Template(*template), params_file, entry),
        reads=Reads(*unit.reads),
        where=Location(*unit.where),
        variants=[(name, Location(*where)) for name, where in unit.variants],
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


def save_record(settings: Settings, record: Record) -> int:
    """Gives how much the cache grew. A cache that cannot be written only costs time."""
    sections: list[bytes] = []
    units, end = [], 0
    for unit in record.units:
        places: Any = {}
        for name, section in unit.sections.items():
            places[name] = (end, end + len(section))
            sections.append(section)
            end += len(section)
        units.append(unit._replace(sections=places))
    head = json.dumps(record._replace(units=units), check_circular=False)
    data = seal(b"".join([f"{own_fingerprint()}\n{head}\n".encode(), *sections]))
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
