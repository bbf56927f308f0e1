"""The source languages. One registry holds any of them that share a target."""

from __future__ import annotations

from shadergen.languages.glsl import Glsl
from shadergen.languages.language import Language
from shadergen.languages.slang import Slang
from shadergen.languages.spirv import Spirv
from shadergen.languages.wgsl import Wgsl

# In order of preference, for a tree that has several.
LANGUAGES: dict[str, Language] = {each.name: each for each in (Glsl(), Wgsl(), Slang(), Spirv())}
DEFAULT, READY_MADE = LANGUAGES[Glsl.name], LANGUAGES[Spirv.name]
CHOICES = tuple(name for name, each in LANGUAGES.items() if each.template_endings)
