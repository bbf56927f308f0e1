"""The tools of a WGSL build. It has no compiler: a shader's code is its text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shadergen.builder.tools import Tools, Work

if TYPE_CHECKING:
    from shadergen.cache.store import Store
    from shadergen.render.renderer import Renderer


class WgslTools(Tools):
    def renderer(self) -> Renderer:
        from shadergen.render.wgsl import WgslRenderer

        return WgslRenderer(self._project)

    def work(self, store: Store, force: bool) -> Work:
        from shadergen.builder.wgsl_step import WgslStep

        return WgslStep(self._project, store, force, self._listener.tick)
