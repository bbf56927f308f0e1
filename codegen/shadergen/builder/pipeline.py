"""The start and the end of a build. It imports little, so that the compiler starts early."""

from __future__ import annotations

import os
from contextlib import ExitStack, closing, suppress

from shadergen.builder.carryover import Carryover
from shadergen.builder.listener import Listener
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs.files import Files
from shadergen.inputs.project import Project, open_project
from shadergen.model.jobs import Flags
from shadergen.model.result import Result
from shadergen.model.settings import Settings
from shadergen.toolchain.find import find_compiler


def run(
    settings: Settings,
    *,
    check: bool = False,
    force: bool = False,
    listener: Listener | None = None,
    carryover: Carryover | None = None,
) -> Result:
    """`force` compiles everything anew. A caller that builds again and again has a `carryover`."""
    listener = listener or Listener()
    files = Files(settings.limits.file_size)
    try:
        with ExitStack() as cleanup:
            project = open_project(settings, files)
            if settings.commands:
                from shadergen.calls.variants import with_calls

                project = with_calls(project)
            carryover = carryover or cleanup.enter_context(closing(Carryover()))
            carryover.session.use(find_compiler(project.settings, listener.say), settings)
            carryover.session.warm_up(_guess_jobs(project))

            from shadergen.builder.steps import Steps

            return cleanup.enter_context(
                closing(Steps(project, carryover, listener, check, force))
            ).run()
    except BuildError as error:
        raise BuildError(*(files.quote(each, settings) for each in error.diagnostics)) from None
    except OSError as error:
        where = Location(str(error.filename)) if error.filename else None
        raise fault(error.strerror or str(error), where) from None
    finally:
        listener.read(files.touched)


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
