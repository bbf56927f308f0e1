"""A build: stop early if nothing changed, else run every stage."""

from __future__ import annotations

from shadergen.cache.stamp import Stamp
from shadergen.diagnostics import BuildError, Location, display, fault
from shadergen.inputs.discovery import discover
from shadergen.inputs.files import Files
from shadergen.model.result import BuildResult, Listener
from shadergen.model.settings import Settings
from shadergen.spirv.find import find_compiler


def run(
    settings: Settings,
    *,
    check: bool = False,
    force: bool = False,
    lazy: bool = True,
    listener: Listener | None = None,
) -> BuildResult:
    """`force` compiles everything anew; without `lazy` every stage runs, with the cache."""
    listener = listener or Listener()
    files = Files(settings.limits.file_size)
    try:
        listing = discover(settings)
        if not listing.templates:
            places = ", ".join(map(display, settings.sources)) or "templates/"
            hint = "name the source folders, or start a project with `shadergen init DIR`"
            raise fault(f"found no shaders in {places}", hint=hint)
        compiler = find_compiler(settings, listener.say)
        present = [folder.is_dir() for folder in settings.include_dirs]
        stamp = Stamp(settings, listing, compiler.identity, present)
        if lazy and not force and (result := stamp.recall(Files(0).find)):
            listener.read(stamp.inputs)
            return result

        from shadergen.stages import Stages  # most of start-up is the import of these

        try:
            return Stages(settings, files, listing, compiler, stamp).run(check, force, listener)
        finally:
            listener.read([*files.digests, *files.found])
    except BuildError as error:
        raise BuildError(*(files.quote(each, settings) for each in error.diagnostics)) from None
    except OSError as error:
        where = Location(str(error.filename)) if error.filename else None
        raise fault(error.strerror or str(error), where) from None
