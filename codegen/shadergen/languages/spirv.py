"""Modules that another compiler makes. A params entry has `spirv` or `command`, and no template."""

from __future__ import annotations

from shadergen.languages.language import Language
from shadergen.languages.targets import SPIRV


class Spirv(Language):
    name, title = "spirv", "SPIR-V"
    targets = (SPIRV,)
    renderer = "shadergen.ready_made.renderer.ModuleRenderer"
    tools = "shadergen.ready_made.tools.ModuleTools"
