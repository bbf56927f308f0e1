"""The tools of a GLSL build: a compiler, which is started at once."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from shadergen.builder.listener import Listener
from shadergen.builder.tools import Tools, Work
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.jobs import Flags
from shadergen.toolchain.find import find_compiler
from shadergen.toolchain.session import Session

if TYPE_CHECKING:
    from shadergen.cache.store import Store
    from shadergen.remote.connection import Connection
    from shadergen.render.renderer import Renderer


class GlslTools(Tools):
    def __init__(self, project: Project, session: Session, listener: Listener) -> None:
        super().__init__(project, session, listener)
        settings, expected = project.settings, _guess_jobs(project)
        session.use(find_compiler(settings, listener.say), settings)
        session.warm_up(expected)
        self.identity = session.compiler.identity
        self._connection: Connection | None = None
        if settings.remote_cache:
            from shadergen.remote import connection

            self._connection = connection.Connection(settings)
            if expected:  # its start takes as long as reading the params
                self._connection.open()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def renderer(self) -> Renderer:
        from shadergen.render.glsl import GlslRenderer
        from shadergen.toolchain.extensions import Extensions

        supports = Extensions(self._session, self._project.settings).supports
        return GlslRenderer(self._project, supports)

    def work(self, store: Store, force: bool) -> Work:
        from shadergen.builder.compilation import Compilation
        from shadergen.builder.results import Results
        from shadergen.toolchain.pool import Pool

        project, compiler, tick = self._project, self._session.compiler, self._listener.tick
        pool = Pool(self._session, project.settings.jobs, project.settings.limits.compile_seconds)
        if self._connection or project.settings.cluster:
            from shadergen.builder.shared_compilation import SharedCompilation

            return SharedCompilation(project, compiler, pool, store, force, tick, self._connection)
        return Compilation(project, compiler, pool, Results(store, force), tick)

    def notes(self) -> list[Diagnostic]:
        advice = self._session.compiler.driver.advice
        return [Diagnostic(advice, severity="note")] if advice else []


def _guess_jobs(project: Project) -> dict[Flags, int]:
    """By time stamps, which decide nothing else. Most shaders are compute shaders."""
    settings, listing = project.settings, project.listing
    target = settings.target_env or project.preset.target_env
    usual = Flags("comp", target, debug=settings.debug, target_spv=settings.target_spv or "")
    try:
        built = os.stat(settings.output).st_mtime_ns
    except OSError:
        return {usual: len(listing.templates)}
    with suppress(OSError):
        for path in (*(each.path for each in listing.templates), *listing.params, *listing.headers):
            if os.stat(path).st_mtime_ns > built:
                return {usual: 1}
    return {}
