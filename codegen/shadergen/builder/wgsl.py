"""The tools of a WGSL build. It has no compiler: a shader's code is its text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shadergen.builder.tools import Tools, Work
from shadergen.diagnostics import Diagnostic
from shadergen.toolchain.validators.find import find_validators

if TYPE_CHECKING:
    from shadergen.builder.listener import Listener
    from shadergen.cache.store import Store
    from shadergen.inputs.project import Project
    from shadergen.render.renderer import Renderer
    from shadergen.toolchain.session import Session


class WgslTools(Tools):
    def __init__(self, project: Project, session: Session, listener: Listener) -> None:
        super().__init__(project, session, listener)
        self._validates = project.settings.validate != "off"
        self._validators = find_validators(project.settings.root) if self._validates else []
        self.identity = " ".join(each.identity for each in self._validators)

    def renderer(self) -> Renderer:
        from shadergen.render.wgsl import WgslRenderer

        return WgslRenderer(self._project)

    def notes(self) -> list[Diagnostic]:
        settings = self._project.settings
        message = "WGSL is not compiled, so a remote cache and a cluster are not used"
        unused = settings.remote_cache or settings.cluster
        return [Diagnostic(message, severity="note")] if unused else []

    def work(self, store: Store, force: bool) -> Work:
        from shadergen.builder.wgsl_step import WgslStep

        reading = WgslStep(self._project, store, force, self._listener.tick)
        if not self._validates:
            return reading
        from shadergen.builder.validation import Validation

        return Validation(reading, self._validators, self._project.settings, store, force)
