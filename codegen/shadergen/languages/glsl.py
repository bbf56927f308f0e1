"""GLSL, which a compiler turns into SPIR-V for Vulkan."""

from __future__ import annotations

from shadergen.languages.language import Language
from shadergen.languages.scan import glsl_comments, scan_glsl
from shadergen.languages.targets import SPIRV
from shadergen.model.variants import STAGES, template_at


class Glsl(Language):
    name, title = "glsl", "GLSL"
    targets = (SPIRV,)
    renderer, tools = "shadergen.render.glsl.GlslRenderer", "shadergen.builder.glsl.GlslTools"
    template_endings = ("glslt", "glsl", *STAGES)
    header_endings = ("glslh", "h", "hlsl", "hlslh", "inc")
    takes_calls = needs_version = True
    template_at = staticmethod(template_at)
    scan = staticmethod(scan_glsl)
    comments = staticmethod(glsl_comments)
