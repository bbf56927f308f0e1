"""The tools of a Slang build: a compiler and, for WGSL, the validators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from shadergen.builder.tools import Compile, Tools
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job
from shadergen.model.settings import Settings
from shadergen.slang.find import find_slang
from shadergen.store.keys import JobKeys, job_keys
from shadergen.store.local import Store
from shadergen.toolchain.validators.find import find_validators

if TYPE_CHECKING:
    from shadergen.render.renderer import Renderer


class SlangTools(Tools):
    is_shared = True
    smallest_task = 4

    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        settings = project.settings
        self._compiler, self._is_text = find_slang(settings), project.target.is_text
        validates = self._is_text and settings.validate != "off"
        self._validators = find_validators(settings.root) if validates else []
        self.identity = " ".join([self._compiler.identity, *(v.identity for v in self._validators)])
        if validates:
            self.smallest_task = 32
        if not self._compiler.library:
            self.notes = ["Slang's library is not beside slangc, so it starts for each shader"]

    def places(self, settings: Settings) -> list[str] | None:
        places = self._compiler.places
        return None if places is None or self._is_text else list(places)

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderer, Compile]:
        from shadergen.slang.renderer import SlangRenderer
        from shadergen.slang.shaders import compile_all

        compile_them = partial(compile_all, self._compiler, self._validators, project, store)
        return SlangRenderer(project), compile_them

    def keys(self, job: Job) -> JobKeys:
        return job_keys(job, self._compiler.identity)
