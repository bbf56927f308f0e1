"""The usage files of `--used`: a shader's name on each line."""

from __future__ import annotations

from shadergen.diagnostics import Location, fault
from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.model.variants import shader_name


def read_usage(settings: Settings, files: Files) -> dict[str, Location]:
    """Each name with a place where it stands."""
    found: dict[str, Location] = {}
    for path in map(str, settings.used):
        for number, line in enumerate(files.read(path).split("\n"), 1):
            if name := line.partition("#")[0].strip():
                if shader_name(name) != name:
                    raise fault(f"{name!r:.80} is no name of a shader", Location(path, number))
                found.setdefault(name, Location(path, number))
    if settings.used and not found:
        hint = "run the app with SHADERGEN_USAGE; C++ also needs -DSHADERGEN_RECORD_USAGE"
        raise fault("no usage file lists a shader", Location(str(settings.used[0])), hint)
    return found
