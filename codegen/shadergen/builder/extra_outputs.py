"""`[extra_outputs]`: the user's own templates, rendered with what the registry knows."""

from __future__ import annotations

from typing import Any

from shadergen.emit.emission import Emission
from shadergen.emit.python import shader_infos
from shadergen.inputs.project import Project
from shadergen.model.values import fresh
from shadergen.render.jinja import JinjaDialect


def render_all(project: Project, emission: Emission) -> dict[str, bytes]:
    settings = project.settings
    shared = {**project.preset.variables, **project.languages[0].helpers(), **settings.defines}
    dialect = JinjaDialect(project.search, project.files.read, settings.limits, shared)

    def variables() -> dict[str, Any]:
        own = {"table": emission.catalog.table, "dropped": emission.dropped}
        return {**fresh({**shared, **own}), "shaders": shader_infos(emission)}

    return {
        name: dialect.render(str(path), variables(), variables).text.encode("utf-8", "replace")
        for name, path in settings.extra_outputs.items()
    }
