"""Texts of the previous build, so that an edit renders only the template that was edited."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache

from shadergen.model.settings import Settings
from shadergen.model.shaders import Text
from shadergen.model.variants import Variant
from shadergen.storage import digest, own_fingerprint

_READS_FILES = re.compile(r"\{%[-+]?\s*(?:include|import|from|extends)\b")


class Memo:
    def __init__(self, settings: Settings, before: Mapping[str, str]) -> None:
        self.texts: dict[str, str] = {}
        self._before = before
        # All that a rendering depends on, besides its template and its variant.
        shared = (settings.defines, settings.preset, settings.drop_in, settings.limits)
        self._context = repr([*shared, own_fingerprint()])
        self._sources: dict[str, str | None] = {}

    def _key(self, variant: Variant, source: str) -> str | None:
        template = variant.template
        if template.path not in self._sources:
            pure = not (template.jinja and _READS_FILES.search(source))
            self._sources[template.path] = digest(self._context + source) if pure else None
        if self._sources[template.path] is None:
            return None
        facts = (self._sources[template.path], template.jinja, variant.where.path, variant.params)
        return digest(repr(facts))

    def knows(self, variant: Variant, source: str) -> bool:
        return self._key(variant, source) in self._before

    def get(self, variant: Variant, source: str, render: Callable[[], Text]) -> Text:
        key = self._key(variant, source)
        if key is None:
            return render()
        if key in self._before:
            again = cache(render)  # a location needs the real thing
            text = Text(self._before[key], lambda line: again().locate(line))
        else:
            text = render()
        if not text.counts_bindings:
            self.texts[key] = text.text
        return text
