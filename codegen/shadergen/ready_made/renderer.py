"""An entry with `spirv` or `command` has nothing to render but its registrations."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.jobs import Flags, Job, Staged, Text
from shadergen.model.variants import Controls, Variant
from shadergen.render.flags import asked_flags, subgroup_size_for
from shadergen.render.renderer import Rendered, Renderer

_FOR_OUR_COMPILERS = ("macros", "optimize", "debug", "target_spv", "include_dirs", "flags", "entry")


class ModuleRenderer(Renderer):
    language = "spirv"

    def render(self, variant: Variant) -> Rendered:
        nothing = Text("", partial(Location, variant.where.path))
        comment, registrations = self._declared(variant, self._register_for(variant), nothing)
        flags = Flags("any", asked_flags(variant, "none", self._settings).target_env)
        job = Job(Staged("", "", "", "", nothing.locate, {}), (), flags)
        size = subgroup_size_for(variant, self._settings)
        return Rendered(variant, "", comment, registrations, job, size, [])

    def advice(self, variant: Variant) -> Iterator[Diagnostic]:
        for key in _FOR_OUR_COMPILERS:
            if getattr(variant.controls, key) != Controls._field_defaults[key]:
                message = f"{key} has no effect on a module that shadergen does not compile"
                yield Diagnostic(message, variant.where, severity="warning")
