"""What a build needs for its language. Each has a subclass, in the module of its name."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from shadergen.model.result import Traffic

if TYPE_CHECKING:
    from shadergen.builder.listener import Listener
    from shadergen.cache.store import Store
    from shadergen.diagnostics import Diagnostic
    from shadergen.inputs.project import Project
    from shadergen.render.renderer import Rendered, Renderer
    from shadergen.toolchain.session import Session


class Compiled(NamedTuple):
    code: bytes | None  # what a device is given; None after an error
    digest: str
    stage: str  # as the registry names it
    interface: str  # as JSON
    diagnostics: list[Diagnostic]
    inputs: dict[str, str]  # what the compilation depends on
    is_new: bool  # no cache had it, and it is the first shader with this source
    provisional: bool = False  # a tool broke down, so the next build must try again


class Beyond(NamedTuple):
    """What a build's use of other machines came to."""

    remote: Traffic = Traffic()
    workers: int = 0
    diagnostics: Sequence[Diagnostic] = ()


class Work:
    """One build's compiling. Every shader is added before any is waited for."""

    def add(self, rendered: Rendered) -> None:
        raise NotImplementedError

    def wait_for(self, names: Sequence[str]) -> dict[str, Compiled]:
        raise NotImplementedError

    def publish(self, parts: Sequence[Sequence[Rendered]]) -> None:
        """Offer a finished template to other machines. Each shard that shares it has a part."""

    def finish(self) -> Beyond:
        """After the last template, unless the build was cut short."""
        return Beyond()

    def close(self) -> None:
        pass


class Tools:
    """Made at the start of every build, so a subclass defers its imports."""

    identity = ""  # of the programs that it runs; nothing is reused under another

    def __init__(self, project: Project, session: Session, listener: Listener) -> None:
        self._project, self._session, self._listener = project, session, listener

    def renderer(self) -> Renderer:
        raise NotImplementedError

    def work(self, store: Store, force: bool) -> Work:
        raise NotImplementedError

    def notes(self) -> list[Diagnostic]:
        """For a build that compiled something."""
        return []

    def close(self) -> None:
        pass


def tools_for(project: Project, session: Session, listener: Listener) -> Tools:
    name = project.language.name
    module = importlib.import_module(f"{__package__}.{name}")
    tools: Tools = getattr(module, f"{name.title()}Tools")(project, session, listener)
    return tools
