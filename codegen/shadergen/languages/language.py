"""What a source language decides."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.languages.targets import Target
from shadergen.model.names import Names
from shadergen.model.settings import Settings
from shadergen.model.units import Scan
from shadergen.model.variants import Template


class Language:
    name: str  # also the ending and the folder of its rendered sources
    target: Target
    template_endings: tuple[str, ...]
    header_endings: tuple[str, ...]
    takes_calls = False  # params with `glsl`, and --commands, can name its sources
    refused_settings: tuple[str, ...] = ()

    def names(self, settings: Settings | None = None) -> Names:
        """Without settings, it knows only those of shaders."""
        names = Names.of(settings) if settings else Names()
        return names._replace(source_ending=self.name, code_ending=self.target.ending)

    def template_at(self, path: str, folders: str) -> Template:
        """`folders` is what `--names path` puts before the name."""
        raise NotImplementedError

    def scan(self, text: str, jinja: bool) -> Scan:
        raise NotImplementedError

    def comments(self, text: str) -> Iterable[tuple[int, str]]:
        """The offset and the text of each. Line comments that follow each other are one."""
        raise NotImplementedError

    def helpers(self) -> Mapping[str, Any]:
        """Functions for templates, which replace the preset's."""
        return {}
