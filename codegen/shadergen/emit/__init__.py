"""A linked Registry becomes files: {path in the output folder: content}."""

from __future__ import annotations

from shadergen.diagnostics import Report
from shadergen.emit.embed import check_budget, embed
from shadergen.model.registry import Registry
from shadergen.model.settings import Settings
from shadergen.storage import Content


def emit(registry: Registry, settings: Settings, report: Report) -> dict[str, Content]:
    embedded = embed(registry, settings.compress, settings.cpp_shards)
    check_budget(embedded, settings, report)
    if settings.drop_in:
        from shadergen.emit.drop_in import spv_cpp

        glsl, spv = "", ""
        files = {"spv.cpp": spv_cpp(registry, embedded, settings.preset, report)}
    else:
        from shadergen.emit.cpp import cpp_files
        from shadergen.emit.python import python_files

        glsl, spv = "glsl/", "spv/"
        files = {**python_files(registry, embedded), **cpp_files(registry, embedded)}
    for name, shader in registry.shaders.items():
        files[f"{glsl}{name}.glsl"] = [shader.rendered.glsl.encode("utf-8", "replace")]
        files[f"{spv}{name}.spv"] = [shader.spirv]
    return files
