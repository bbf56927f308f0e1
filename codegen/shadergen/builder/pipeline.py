"""The start and the end of a build. It imports little, so that the compiler starts early."""

from __future__ import annotations

from contextlib import ExitStack, closing

from shadergen.builder.carryover import Carryover
from shadergen.builder.listener import Listener
from shadergen.builder.tools import tools_for
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs.files import Files
from shadergen.inputs.project import open_project
from shadergen.model.result import Result
from shadergen.model.settings import Settings


def run(
    settings: Settings,
    *,
    check: bool = False,
    force: bool = False,
    may_shard: bool = False,
    listener: Listener | None = None,
    carryover: Carryover | None = None,
) -> Result:
    """`force` compiles everything anew. A caller that builds again and again has a `carryover`.

    The setting `shard` counts only with `may_shard`: the other callers need the output.
    """
    if check or not may_shard:
        settings = settings._replace(shard=None)
    listener = listener or Listener()
    files = Files(settings.limits.file_size)
    try:
        with ExitStack() as cleanup:
            project = open_project(settings, files)
            if settings.commands and project.language.takes_calls:
                from shadergen.calls.variants import with_calls

                project = with_calls(project)
            carryover = carryover or cleanup.enter_context(closing(Carryover()))
            tools = cleanup.enter_context(closing(tools_for(project, carryover.session, listener)))
            if settings.shard:
                from shadergen.builder.shard import run_shard

                return run_shard(project, tools, listener)

            from shadergen.builder.steps import Steps

            return cleanup.enter_context(
                closing(Steps(project, tools, carryover, listener, check, force))
            ).run()
    except BuildError as error:
        raise BuildError(*(files.quote(each, settings) for each in error.diagnostics)) from None
    except OSError as error:
        where = Location(str(error.filename)) if error.filename else None
        raise fault(error.strerror or str(error), where) from None
    finally:
        listener.read(files.touched)
