"""The folder of `shadergen tune --emit-cpp`: a C++ program that measures an op's shaders."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Diagnostic, Location, fault
from shadergen.emit.cpp.ops import function_names
from shadergen.emit.keeping import write_unlisted
from shadergen.emit.ownership import says_it_is_generated
from shadergen.emit.text import render
from shadergen.model.dtypes import DTYPES, DType
from shadergen.model.identifiers import possible_macros
from shadergen.model.names import Names
from shadergen.model.settings import Settings
from shadergen.ops.definition import Tensor
from shadergen.tuning.job import FORMAT, FORMAT_KEY, TunerJob

_PROGRAM = "CMakeLists.txt attempt.h bench.h isolation.h job.h json.h main.cpp values.h".split()
_COPIES = "registry"  # the folder for the build's own C++
_PIECE = 4000
_HEADERS = ("", "ops", "vulkan", "run", "device")
_KINDS = {"float": "real", "int": "signed_whole", "uint": "unsigned_whole"}


def write_tuner(
    folder: Path, settings: Settings, job: TunerJob, defaults: Mapping[str, Any]
) -> tuple[list[str], list[Diagnostic]]:
    """From the finished build of `settings`. Returns the names of the files, and notes."""
    names = Names.of(settings)
    sources = [names.cpp, *map(names.shard, range(settings.cpp_shards))]
    values = {
        **_job_values(job, settings.name),
        "device_header": f"{_COPIES}/{names.header('device')}",
        "sources": [f"{_COPIES}/{source}" for source in sources],
        "compressed": settings.compress,
        "defaults": defaults,
        "timeout": _literal(defaults["timeout"]),
    }
    files = {name: render(f"tuner/{name}", **values) for name in _PROGRAM}
    for name in (*map(names.header, _HEADERS), *sources):
        files[f"{_COPIES}/{name}"] = (settings.output / name).read_bytes()
    for name in files:
        _refuse_foreign(folder / name)
    paths = {folder / name: content for name, content in files.items()}
    return list(files), write_unlisted(folder, paths, settings.cache_dir)


def _refuse_foreign(path: Path) -> None:
    if os.path.lexists(path) and not says_it_is_generated(str(path)):
        hint = "move it away, or give --emit-cpp a folder of its own"
        raise fault(
            "shadergen did not write this, and will not replace it", Location(str(path)), hint
        )


def _job_values(job: TunerJob, namespace: str) -> dict[str, Any]:
    op, function = job.op, function_names(job.all_ops)[job.op.name]

    def dtypes(tensors: Iterable[Tensor]) -> list[DType]:
        return [DTYPES[tensor.dtype_in(job.typing)] for tensor in tensors]

    cases = [
        (
            [_literal(shape) for shape in case.shapes.values()],
            [_literal(case.attrs.get(attr.name, attr.default)) for attr in op.attrs],
            [
                (list(map(_pieces, feed.inputs)), list(map(float, feed.tolerances)))
                for feed in feeds
            ],
        )
        for case, feeds in zip(job.cases, job.feeds, strict=True)
    ]
    return {
        "job": job,
        "name": namespace,
        "function": function,
        "shielded": possible_macros([namespace, function]),
        "tags": op.tags(job.typing),
        "cases": cases,
        "kinds": _KINDS,
        "results": dtypes(op.results),
        "updated": [op.inputs.index(tensor) for tensor in op.results[len(op.outputs) :]],
        "heading": f'"{FORMAT_KEY}": {FORMAT}, "job": {json.dumps(job.to_json())}',
    }


def _pieces(data: bytes) -> list[str]:
    """In hexadecimal. Some compilers take no long text."""
    return [data[at : at + _PIECE].hex() for at in range(0, len(data), _PIECE)]


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"ops::Shape{{{', '.join(map(str, value))}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'std::atof("{value}")'
    return repr(value).lower()
