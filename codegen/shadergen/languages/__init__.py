"""The shading languages. One build, and so one registry, has one of them."""

from __future__ import annotations

from shadergen.languages.glsl import Glsl
from shadergen.languages.language import Language
from shadergen.languages.wgsl import Wgsl

# In order of preference, for a tree that has several.
LANGUAGES: dict[str, Language] = {each.name: each for each in (Glsl(), Wgsl())}
DEFAULT = LANGUAGES[Glsl.name]
