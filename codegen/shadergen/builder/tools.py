"""What turns rendered text into code. Each language names its subclass of `Tools`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.languages.language import load_class
from shadergen.model.jobs import Job
from shadergen.model.settings import Settings
from shadergen.model.units import Reads
from shadergen.store.keys import JobKeys
from shadergen.store.local import Store

if TYPE_CHECKING:
    from shadergen.render.renderer import Rendered, Renderer, Renderers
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
    reads: Reads | None = None  # what only compiling has shown it to depend on


Compile = Callable[[Sequence["Rendered"]], list[Compiled]]


class Tools:
    """Made at the start of every build and sent to its workers, so a subclass defers imports."""

    identity = ""  # of the programs that it runs; nothing is reused under another
    is_shared = False  # through a remote cache
    compiler: Compiler | None = None  # if a cluster can do its work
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

    def keys(self, job: Job) -> JobKeys | None:
        """None if they are known only once it is compiled."""
        return None


class Toolset:
    """The tools of a project's languages."""

    def __init__(self, project: Project, say: Callable[[Diagnostic], None]) -> None:
        self._by_language: dict[str, Tools] = {
            each.name: load_class(each.tools)(project, say) for each in project.languages
        }
        every = self._by_language.values()
        self.first = next(iter(every))  # it has the cluster, and names the remote cache's folder
        self.identity = " ".join(each.identity for each in every)
        self.smallest_task = min(each.smallest_task for each in every)
        self.notes = [note for each in every for note in each.notes]

    def of(self, rendered: Rendered) -> Tools:
        return self._by_language[rendered.variant.template.language]

    def places(self, settings: Settings) -> list[str] | None:
        found = [each.places(settings) for each in self._by_language.values()]
        return None if None in found else [place for each in found for place in each or ()]

    def warm_up(self) -> None:
        for each in self._by_language.values():
            each.warm_up()

    def open(self, project: Project, store: Store, in_process: bool) -> tuple[Renderers, Compile]:
        from shadergen.render.renderer import Renderers

        opened = {n: each.open(project, store, in_process) for n, each in self._by_language.items()}

        def compile_all(shaders: Sequence[Rendered]) -> list[Compiled]:
            languages = [each.variant.template.language for each in shaders]
            results = {
                name: iter(opened[name][1](list(compress(shaders, map(name.__eq__, languages)))))
                for name in set(languages)
            }
            return [next(results[name]) for name in languages]

        return Renderers(renderer for renderer, _ in opened.values()), compile_all
