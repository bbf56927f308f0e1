"""Shader templates and params in, SPIR-V and a registry out.

The public surface is what `__all__` lists, `shadergen.torch`, `shadergen.backend`, and `Device` and
`Sampler` of `shadergen.runtime.device`. All else is private. Imports are deferred because start-up
is most of a no-op build.
"""

from __future__ import annotations

TYPE_CHECKING = False  # importing typing for it would not be cheap
if TYPE_CHECKING:
    from os import PathLike
    from types import ModuleType
    from typing import Any

    from shadergen.diagnostics import BuildError, DeviceError, KernelFault
    from shadergen.result import BuildResult
    from shadergen.runtime.device import Device
    from shadergen.runtime.library import Library

__all__ = [
    "BuildError",
    "BuildResult",
    "DeviceError",
    "KernelFault",
    "__version__",
    "build",
    "load",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'shadergen' has no attribute '{name}'")
    from importlib import import_module

    module = "result" if name == "BuildResult" else "diagnostics"
    return getattr(import_module(f"shadergen.{module}"), name)


def build(*sources: str | PathLike[str], check: bool = False, **options: Any) -> BuildResult:
    """Do what `shadergen build` does. Options have the names of the settings.

    Raises BuildError, which carries every diagnostic, if the build fails.
    """
    from shadergen.builder import pipeline
    from shadergen.inputs.settings import load_settings
    from shadergen.result import BuildResult

    flags = {"sources": list(sources), **options} if sources else options
    result = pipeline.run(load_settings(flags), check=check, may_shard=True)
    fetched, stored = result.remote or (0, 0)
    return BuildResult(
        result.output,
        result.shaders,
        result.compiled,
        result.diagnostics,
        result.reasons,
        result.changed,
        fetched,
        stored,
    )


def load(
    project: str | PathLike[str] | ModuleType = ".",
    *,
    device: Device | str | int | None = None,
    **options: Any,
) -> Library:
    """Give the callable ops of a project folder, built if stale, or of an imported registry.

    `device` is an index, a part of a name, "simulator", or the `.device` of another library.
    """
    from types import ModuleType

    from shadergen.diagnostics import needing_the_run_extra

    with needing_the_run_extra():
        from shadergen.runtime.library import Library

    if isinstance(project, ModuleType):
        if options:
            raise TypeError(f"an imported registry is built already: drop {', '.join(options)}")
        return Library(project.registry, device)

    from shadergen.builder import pipeline
    from shadergen.inputs.settings import load_settings
    from shadergen.inspect.built import open_output
    from shadergen.ops.reading import defined_ops

    settings = load_settings(options, project)
    registry = open_output(pipeline.run(settings).output)
    library = Library(registry, device, settings.cache_dir, lambda: defined_ops(settings))
    if library.device.simulates:
        from shadergen.builder.debug_code import DebugCode

        library.device.backend.take_debug_code(registry, DebugCode(settings).of)  # type: ignore[attr-defined]
    return library
