"""WGSL, which WebGPU takes as text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.languages.language import Language
from shadergen.languages.targets import WGSL
from shadergen.model.units import Scan
from shadergen.model.variants import Template


class Wgsl(Language):
    name = "wgsl"
    target = WGSL
    template_endings = ("wgslt", "wgsl")
    header_endings = ("wgslh",)
    refused_settings = (
        "optimize", "debug", "target_env", "target_spv", "macros", "prelude", "commands",
    )  # fmt: skip

    def template_at(self, path: str, folders: str) -> Template:
        name, _, ending = os.path.basename(path).rpartition(".")
        return Template(folders + name, path, stage="", jinja=ending.lower() == "wgslt")

    def scan(self, text: str, jinja: bool) -> Scan:
        from shadergen.languages.scan import scan_wgsl

        return scan_wgsl(text, jinja)

    def comments(self, text: str) -> Iterable[tuple[int, str]]:
        from shadergen.languages.scan import wgsl_comments

        return wgsl_comments(text)

    def helpers(self) -> Mapping[str, Any]:
        from shadergen.languages.wgsl_types import HELPERS

        return HELPERS
