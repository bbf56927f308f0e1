"""Units and their catalog become files.

An output format is a module with two functions, and a line in `import_formats`. `section` turns the
shaders of one template into what the format needs of them, which is stored with their unit.
`files` makes whole files of all the units.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from shadergen.emit.emission import Emission
    from shadergen.emit.pieces import Content
    from shadergen.model.settings import Settings
    from shadergen.model.shaders import Shader
    from shadergen.presets import Preset


class OutputFormat(Protocol):
    SECTION: str

    def section(self, shaders: Sequence[Shader], preset: Preset) -> bytes: ...

    def files(self, emission: Emission) -> dict[str, Content]: ...


def import_formats(settings: Settings) -> list[OutputFormat]:
    """The format `python` also writes the manifest, which every output has."""
    names = ["drop_in"] if settings.drop_in else ["python", *filter(settings.emits, ["cpp"])]
    names += filter(settings.emits, ["arrays"])
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


def sections(shaders: Sequence[Shader], settings: Settings, preset: Preset) -> dict[str, bytes]:
    return {each.SECTION: each.section(shaders, preset) for each in import_formats(settings)}


def files(emission: Emission) -> dict[str, Content]:
    """By their paths in the output folder."""
    formats = import_formats(emission.settings)
    return {name: content for each in formats for name, content in each.files(emission).items()}
