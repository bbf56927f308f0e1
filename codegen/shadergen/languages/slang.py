"""Slang, which its compiler turns into SPIR-V or WGSL. The rest of it is in `slang/`."""

from __future__ import annotations

import os
import re

from shadergen.languages import directives
from shadergen.languages.language import Language
from shadergen.languages.scan import glsl_comments, without_jinja
from shadergen.languages.targets import SPIRV, WGSL
from shadergen.model.units import Scan
from shadergen.model.variants import Template

SHADER_ATTRIBUTE = re.compile(r'[\[,]\s*[sS]hader\s*\(\s*"')


class Slang(Language):
    name, title = "slang", "Slang"
    targets = (SPIRV, WGSL)
    renderer, tools = "shadergen.slang.renderer.SlangRenderer", "shadergen.slang.tools.SlangTools"
    template_endings = ("slangt", "slang")
    header_endings = ("slangh",)
    takes_calls = True
    refused_settings = ("prelude", "optional_extensions")
    comments = staticmethod(glsl_comments)

    def template_at(self, path: str, folders: str) -> Template:
        name, ending = os.path.splitext(os.path.basename(path))
        return Template(folders + name, path, "", ending.lower() == ".slangt", language=self.name)

    def scan(self, text: str, jinja: bool) -> Scan:
        text, includes = without_jinja(text) if jinja else (text, [])
        includes += [each.wanted for each in directives.includes(text)]
        has_entry_point = bool(SHADER_ATTRIBUTE.search(directives.blanked(text, True)))
        return Scan(False, has_entry_point, tuple(includes))
