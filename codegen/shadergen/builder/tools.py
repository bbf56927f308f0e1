"""What turns rendered text into code. Each language has a subclass, in the module of its name."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job
from shadergen.model.settings import Settings
from shadergen.store.keys import JobKeys, job_keys
from shadergen.store.local import Store

if TYPE_CHECKING:
    from shadergen.render.renderer import Rendered, Renderer
    from shadergen.toolchain.find import Compiler


class Compiled(NamedTuple):
    code: bytes | None  # what a device is given; None after an error
    digest: str
    stage: str  # as the registry names it
    interface: str  # as JSON
    diagnostics: list[Diagnostic]
    keys: tuple[str, ...]  # of the results that it is made of
    inputs: dict[str, str]  # what the compilation depends on
    is_live: bool = False  # comments and line numbers cannot change it
    provisional: bool = False  # a tool broke down, so the next build must try again


Compile = Callable[[Sequence["Rendered"]], list[Compiled]]


class Tools:
    """Made at the start of every build and sent to its workers, so a subclass defers imports."""

    identity = ""  # of the programs that it runs; nothing is reused under another
    compiler: Compiler | None = None  # if other machines can share its work
    smallest_task = 200  # so many shaders are worth the start of a program
    notes: Sequence[str] = ()  # for a build that compiled something

    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        raise NotImplementedError

    def places(self, settings: Settings) -> list[str] | None:
        """The paths that decided which programs it found; None if they cannot all be named."""
        return None

    def warm_up(self) -> None:
        """In a new worker, while the build still reads params."""

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderer, Compile]:
        """`in_process`: a library that can crash may be loaded."""
        raise NotImplementedError

    def optional_extensions(self, project: Project, store: Store) -> dict[str, bool]:
        """Whether it has each that the settings name."""
        return {}

    def keys(self, job: Job) -> JobKeys:
        return job_keys(job, "")


def tools_for(project: Project, say: Callable[[Diagnostic], None]) -> Tools:
    name = project.language.name
    module = importlib.import_module(f"{__package__}.{name}")
    tools: Tools = getattr(module, f"{name.title()}Tools")(project, say)
    return tools
