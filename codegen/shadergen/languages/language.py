"""What a source language decides."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.languages.targets import Target
from shadergen.model.units import Scan
from shadergen.model.variants import Template


class Language:
    name: str  # also the ending and the folder of its rendered sources
    title: str
    targets: tuple[Target, ...]  # the usual one first
    template_endings: tuple[str, ...] = ()
    header_endings: tuple[str, ...] = ()
    takes_calls = False  # params with its name as a key, and --commands, can name plain sources
    needs_version = False  # a shader starts with #version
    refused_settings: tuple[str, ...] = ()
    renderer: str  # a `Renderer` and its `Tools`, by their paths: they are imported when needed
    tools: str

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


def load_class(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)
