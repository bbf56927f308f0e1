"""WGSL, which WebGPU takes as text."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from shadergen.languages.language import Language
from shadergen.languages.scan import scan_wgsl, wgsl_comments
from shadergen.languages.targets import WGSL
from shadergen.model.variants import Template


class Wgsl(Language):
    name, title = "wgsl", "WGSL"
    targets = (WGSL,)
    renderer, tools = "shadergen.render.wgsl.WgslRenderer", "shadergen.builder.wgsl.WgslTools"
    template_endings = ("wgslt", "wgsl")
    header_endings = ("wgslh",)
    refused_settings = (
        "optimize", "debug", "target_env", "target_spv", "prelude", "commands",
        "optional_extensions",
    )  # fmt: skip
    scan = staticmethod(scan_wgsl)
    comments = staticmethod(wgsl_comments)

    def template_at(self, path: str, folders: str) -> Template:
        name, _, ending = os.path.basename(path).rpartition(".")
        return Template(folders + name, path, "", ending.lower() == "wgslt", language=self.name)

    def helpers(self) -> Mapping[str, Any]:
        from shadergen.languages.wgsl_types import HELPERS

        return HELPERS
