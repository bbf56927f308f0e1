"""A project's shaders as the simulator wants them: not optimized, and with the author's lines."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from shadergen.builder import dry_run, pipeline
from shadergen.builder.listener import Listener
from shadergen.builder.tools import Compile, Toolset
from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.render.renderer import Rendered
from shadergen.store.local import Store


class DebugCode:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _rendered(self) -> dict[str, Rendered]:
        return {each.variant.name: each for each in dry_run.variants(self._settings, Listener())}

    @cached_property
    def _compile(self) -> Compile:
        settings = self._settings
        project = pipeline.open_with_calls(settings, Files(settings.limits.file_size))
        tools = Toolset(project, Listener().say)
        return tools.open(project, Store(settings.cache_dir), in_process=False)[1]

    def of_all(self, names: Iterable[str]) -> dict[str, bytes]:
        """Without those that cannot be had so."""
        wanted = [_for_debugging(self._rendered[name]) for name in names if name in self._rendered]
        pairs = zip(wanted, self._compile(wanted), strict=True)
        return {each.variant.name: made.code for each, made in pairs if made.code}

    def of(self, name: str) -> bytes | None:
        return self.of_all([name]).get(name)


def _for_debugging(rendered: Rendered) -> Rendered:
    flags = rendered.job.flags._replace(optimize="none", debug=True)
    return rendered._replace(job=rendered.job._replace(flags=flags))
