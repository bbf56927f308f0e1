"""The tools of a WGSL build. It has no compiler: a shader's code is its text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from shadergen.builder.tools import Compile, Tools
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job
from shadergen.store.keys import JobKeys, job_keys
from shadergen.store.local import Store
from shadergen.toolchain.validators.find import find_validators

if TYPE_CHECKING:
    from shadergen.render.renderer import Renderer


class WgslTools(Tools):
    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        settings = project.settings
        self._validators = find_validators(settings.root) if settings.validate != "off" else []
        self.identity = " ".join(each.identity for each in self._validators)
        if settings.remote_cache or settings.cluster:
            self.notes = ["WGSL is not compiled, so a remote cache and a cluster are not used"]

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderer, Compile]:
        from shadergen.builder.wgsl_shaders import read_all
        from shadergen.render.wgsl import WgslRenderer

        return WgslRenderer(project), partial(read_all, project, self._validators, store)

    def keys(self, job: Job) -> JobKeys:
        return job_keys(job, "")
