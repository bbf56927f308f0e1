"""The ending of `gen-wgsl-headers`: a header beside each WGSL template."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from shadergen.builder import pipeline
from shadergen.builder.ending import Contents, Ending
from shadergen.builder.record import BuildRecord
from shadergen.diagnostics import Location, Report, display, fault
from shadergen.emit import wgsl_headers
from shadergen.emit.keeping import write_unlisted
from shadergen.emit.wgsl_headers import SHADER_FOLDER, Embedded
from shadergen.inputs.files import Files
from shadergen.inputs.pairing import Pairing
from shadergen.inputs.settings import load_settings
from shadergen.model.result import Result
from shadergen.model.shaders import Shader, decode_shaders
from shadergen.model.units import SHADERS, Reads, Source

_COMMENT = r"(?s)/\*.*?\*/|//[^\n]*"


def generate(folder: str, banner_file: str | None, check: bool, flags: Mapping[str, Any]) -> Result:
    root = _backend(folder)
    own = {"sources": [root / SHADER_FOLDER], "preset": "executorch-webgpu", "language": "wgsl"}
    settings = load_settings({**flags, **own, "config": flags["config"] or False}, root)
    files = Files(settings.limits.file_size)
    banner = _banner(os.path.abspath(banner_file), files) if banner_file else ""
    result = pipeline.run(settings, check=check, ending=_Headers(root, banner))
    return result._replace(output=root)


class _Headers(Ending):
    links = True

    def __init__(self, root: Path, banner: str) -> None:
        self._root, self._banner = root, banner

    def adjusted(self, pairing: Pairing) -> Pairing:
        return pairing._replace(sources=list(map(_plain_without_params, pairing.sources)))

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        root, banner, report, store = self._root, self._banner, self.build.report, self.build.store
        built = [each for unit in new.units for each in decode_shaders(unit.section(SHADERS))]
        shaders = list(_embedded(built, made, report))
        report.stop_on_errors()
        wanted = wgsl_headers.files(root, shaders, banner, report)
        changed = wgsl_headers.outdated(root, wanted, report)
        report.stop_on_errors()
        if store.writable:
            report.add(*write_unlisted(root, wanted, store.folder))
        for path in () if store.writable else changed:
            state = "out of date" if path.exists() else "missing"
            hint = "" if banner else "if the files start with a licence, name it with --banner"
            report.error(f"this file is {state}", Location(str(path)), hint)
        report.stop_on_errors()
        return tuple(path.relative_to(root).as_posix() for path in changed)


def _backend(folder: str) -> Path:
    for root in (Path(folder), Path(folder, "backends/webgpu")):
        if (root / SHADER_FOLDER).is_dir():
            return root.resolve()
    hint = "name ExecuTorch's backends/webgpu"
    raise fault(f"there is no {SHADER_FOLDER} in {display(os.path.abspath(folder))}", hint=hint)


def _banner(path: str, files: Files) -> str:
    text = files.read(path).strip()
    if re.sub(_COMMENT, "", text).strip():
        raise fault("the banner must be a C++ comment", Location(path), "put it in /* and */")
    return text and f"{text}\n\n"


def _plain_without_params(source: Source) -> Source:
    """The script embeds such a file as it is."""
    if source.params_file or source.template.jinja:
        return source
    return source._replace(template=source.template._replace(plain=True))


def _embedded(shaders: list[Shader], made: Contents, report: Report) -> Iterator[Embedded]:
    for shader in shaders:
        source, interface = made[shader.name][0].decode(), shader.interface
        unset = {each.id for each in interface.spec_constants if not each.default}
        where = Location(shader.path)
        if ')"' in source:
            report.error(f"'{shader.name}' holds )\", which would end its string in C++", where)
        elif shader.stage != "compute" or unset.intersection(interface.local_size_ids):
            hint = "it needs a @workgroup_size whose overrides have defaults"
            report.error(f"'{shader.name}' has no workgroup size for its header", where, hint)
        else:
            yield Embedded(
                shader.name, Path(shader.path), shader.where, source, interface.local_size
            )
