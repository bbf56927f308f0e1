"""The figures of an output, for `report` and `diff`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import (
    BuildError,
    DeviceError,
    Diagnostic,
    Location,
    fault,
    needing_the_run_extra,
)
from shadergen.inputs.settings import load_settings
from shadergen.inspect.built import open_output, read_manifest, target_of
from shadergen.registry.internals import digest_of
from shadergen.registry.registry import Registry
from shadergen.stats.model import Measurement


def figures_of(outputs: Sequence[Path], gpus: Sequence[str]) -> list[list[Measurement]]:
    """For each output. GPUs that only the settings name are left out where they cannot be had."""
    nothing = [list[Measurement]() for _ in outputs]
    try:
        settings = load_settings({})
    except BuildError as error:  # the outputs need not be this folder's
        _warn("the settings are not used", error)
        settings = load_settings({"config": False})
    names = gpus or settings.stats.get("gpus", ())
    if not names or not all(target_of(read_manifest(each)).runs_ops for each in outputs):
        return nothing
    try:
        with needing_the_run_extra():
            from shadergen.stats import survey
        found = []
        for output in outputs:
            registry = _registry_of(output)
            wanted = survey.chosen(settings, registry, strict=False)
            with progress("compiling") as listener:
                listener.start(len(names) * len(wanted))
                found.append(survey.measure(settings, registry, names, wanted, listener.tick))
        return found
    except (DeviceError, BuildError) as error:
        if gpus:
            raise
        _warn("the figures of [stats] are left out", error)
        return nothing


def _registry_of(output: Path) -> Registry:
    registry = open_output(output.parent if output.is_file() else output)
    digests = {name: digest_of(registry.shader(name)) for name in registry.names()}
    if digests != {name: each["digest"] for name, each in read_manifest(output)["shaders"].items()}:
        hint = "figures need the whole output folder of that build"
        raise fault("the code beside this manifest is another build's", Location(str(output)), hint)
    return registry


def _warn(what: str, error: BuildError | DeviceError) -> None:
    cause = error.diagnostics[0] if isinstance(error, BuildError) else Diagnostic(str(error))
    tell(cause._replace(message=f"{what}: {cause.message}", severity="warning"))
