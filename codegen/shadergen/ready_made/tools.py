"""What compiling is for these entries: get the module, and read it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from shadergen.builder.tools import Compile, Tools
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.settings import Settings
from shadergen.storage import digest
from shadergen.store.local import Store

if TYPE_CHECKING:
    from shadergen.render.renderer import Renderer


class ModuleTools(Tools):
    smallest_task = 4

    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        self.identity = digest(repr([os.get_exec_path(), os.environ.get("VULKAN_SDK")]))

    def places(self, settings: Settings) -> list[str]:
        return []  # a command's program is among the files that its unit has read

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderer, Compile]:
        from shadergen.ready_made.renderer import ModuleRenderer
        from shadergen.ready_made.shaders import read_module

        return ModuleRenderer(project), lambda some: [read_module(e, project, store) for e in some]
