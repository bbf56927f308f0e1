"""The tools of a GLSL build: a compiler."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from shadergen.builder.tools import Compile, Tools
from shadergen.diagnostics import Diagnostic, fault
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job
from shadergen.model.settings import Settings
from shadergen.store.keys import JobKeys
from shadergen.store.local import Store
from shadergen.toolchain.find import Compiler, find_compiler, places_of

if TYPE_CHECKING:
    from shadergen.render.renderer import Renderer


class GlslTools(Tools):
    compiler: Compiler
    is_shared = True

    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        self.compiler = compiler = find_compiler(project.settings, say)
        self.identity = compiler.identity
        self.notes = [compiler.driver.advice] if compiler.driver.advice else []
        if compiler.library or not compiler.driver.batches:
            self.smallest_task = 4

    def places(self, settings: Settings) -> list[str] | None:
        return None if self.compiler.is_script else places_of(self.compiler, settings)

    def warm_up(self) -> None:
        from shadergen.toolchain import library

        library.warm_up(self.compiler)
        for module in ("render.glsl", "builder.glsl_shaders", "builder.tasks"):
            importlib.import_module(f"shadergen.{module}")

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderer, Compile]:
        from shadergen.builder.glsl_shaders import compile_all
        from shadergen.render.glsl import GlslRenderer
        from shadergen.toolchain.compilation import Compilation

        seconds = project.settings.limits.compile_seconds
        compilation = Compilation(self.compiler, store, seconds, in_process)
        renderer = GlslRenderer(project, compilation.supports)
        return renderer, partial(compile_all, compilation, project)

    def optional_extensions(self, project: Project, store: Store) -> dict[str, bool]:
        if not (names := project.settings.optional_extensions):
            return {}
        from shadergen.toolchain.compilation import Compilation

        seconds = project.settings.limits.compile_seconds
        supports = Compilation(self.compiler, store, seconds, in_process=False).supports
        try:
            return {name: supports(name) for name in names}
        except ValueError as error:
            raise fault(str(error), project.settings.where("optional_extensions")) from None

    def keys(self, job: Job) -> JobKeys:
        from shadergen.toolchain.compilation import keys_of

        return keys_of(job, self.compiler)
