"""GLSL, which a compiler turns into SPIR-V for Vulkan."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen.languages.language import Language
from shadergen.languages.targets import SPIRV
from shadergen.model.units import Scan
from shadergen.model.variants import STAGES, Template, template_at


class Glsl(Language):
    name = "glsl"
    target = SPIRV
    template_endings = ("glslt", "glsl", *STAGES)
    header_endings = ("glslh", "h", "hlsl", "hlslh", "inc")
    takes_calls = True

    def template_at(self, path: str, folders: str) -> Template:
        return template_at(path, folders)

    def scan(self, text: str, jinja: bool) -> Scan:
        from shadergen.languages.scan import scan_glsl

        return scan_glsl(text, jinja)

    def comments(self, text: str) -> Iterable[tuple[int, str]]:
        from shadergen.languages.scan import glsl_comments

        return glsl_comments(text)
