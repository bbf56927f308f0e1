"""A rendered WGSL template becomes one whole module, with its includes pasted in."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any

from shadergen.diagnostics import Diagnostic
from shadergen.model.jobs import Flags, Job, Staged, Text
from shadergen.model.variants import Controls, Variant
from shadergen.presets.default import BindingCounter
from shadergen.render.pasting import IncludePaster
from shadergen.render.preprocessor import MacroTable
from shadergen.render.renderer import Rendered, Renderer, Variables
from shadergen.storage import digest

_NO_FLAGS = Flags(stage="", target_env="")
_FOR_A_COMPILER = ("optimize", "debug", "target_spv", "flags")


class WgslRenderer(Renderer):
    language = "wgsl"

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        text = self._whole(variant, self._variables_of(variant, pairs))
        comment, registrations = self._declared(variant, pairs, text)
        name = f"{variant.name}.wgsl"
        source = Staged(name, "source", text.text, digest(text.text), text.locate, {})
        job = Job(source, (), _NO_FLAGS)
        return Rendered(variant, text.text, comment, registrations, job, 0, [])

    def _whole(self, variant: Variant, anew: Variables) -> Text:
        """A header sees the variant's parameters."""
        counter: Any = None

        def render(path: str) -> Text:
            nonlocal counter
            before = counter

            def variables() -> dict[str, Any]:
                """`next_binding` goes on from where the files before this one left it."""
                nonlocal counter
                values = anew()
                if isinstance(values.get("next_binding"), BindingCounter):
                    counter = values["next_binding"] = copy(before or values["next_binding"])
                return values

            jinja = self._language.template_at(path, "").jinja
            return self._of_variant(variant, path, jinja, variables)

        limits = self._settings.limits
        macros = MacroTable(
            {**self._settings.macros, **variant.controls.macros}, limits.rendered_size
        )
        paster = IncludePaster(self._search, render, variant.controls.include_dirs, limits, macros)
        return paster.whole(variant.template.path)

    def advice(self, variant: Variant) -> Iterator[Diagnostic]:
        yield from super().advice(variant)
        for key in _FOR_A_COMPILER:
            if getattr(variant.controls, key) != Controls._field_defaults[key]:
                message = f"{key} is for GLSL and SPIR-V, and has no effect on WGSL"
                yield Diagnostic(message, variant.where, severity="warning")
