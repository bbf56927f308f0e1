"""A build, from top to bottom: pair, make the stale templates' units, link, and finish.

A step that has nothing to do is not imported.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing

from shadergen.builder import advice, record
from shadergen.builder.ending import Build, BuiltUnits, Ending
from shadergen.builder.listener import Listener
from shadergen.builder.outputs import CodeLost, OutputFolder
from shadergen.builder.record import BuildRecord, Context
from shadergen.builder.tools import Toolset
from shadergen.diagnostics import BuildError, Location, Report, fault
from shadergen.inputs.files import Files
from shadergen.inputs.language import unused_inputs
from shadergen.inputs.pairing import Pairing, pair
from shadergen.inputs.project import Project, open_project
from shadergen.inputs.routes import links_in
from shadergen.inputs.settings import places_of_settings
from shadergen.languages import LANGUAGES
from shadergen.model.result import Result, Traffic
from shadergen.model.settings import Settings
from shadergen.model.units import SHADERS, Catalog, Source, Unit
from shadergen.store.eviction import trim
from shadergen.store.local import Store
from shadergen.workers.pool import Pool
from shadergen.workers.worker import may_fork


def run(
    settings: Settings,
    *,
    check: bool = False,
    force: bool = False,
    may_shard: bool = False,
    listener: Listener | None = None,
    ending: Ending | None = None,
    pool: Pool | None = None,
    afterwards: ExitStack | None = None,
    unsaved: Mapping[str, str] = {},
) -> Result:
    """`force` compiles everything anew. The setting `shard` counts only with `may_shard`.

    A caller that builds again and again keeps a `pool`, and may put off what need not be done
    before the result until it closes `afterwards`.
    """
    if check or not may_shard:
        settings = settings._replace(shard=None)
    listener, report = listener or Listener(), Report()
    files = Files(settings.limits.file_size, unsaved)
    ending = ending or (Ending() if settings.shard else OutputFolder())
    store = Store(settings.cache_dir, writable=not check, force=force)
    try:
        with ExitStack() as cleanup:
            afterwards = afterwards or cleanup
            afterwards.callback(lambda: trim(store.folder, store.usage.growth, settings.cache_size))
            project = open_with_calls(settings, files)
            tools = Toolset(project, listener.say)
            pool = pool or cleanup.enter_context(closing(Pool()))
            cleanup.callback(ending.close)
            return _build(Build(project, tools, store, pool, listener, report, afterwards), ending)
    except CodeLost:
        return run(settings, check=check, listener=listener, ending=OutputFolder(reuses=False))
    except BuildError as error:
        found = dict.fromkeys([*report, *error.diagnostics])
        raise BuildError(*(files.quote(each, settings) for each in found)) from None
    except OSError as error:
        where = Location(str(error.filename)) if error.filename else None
        raise fault(error.strerror or str(error), where) from None
    finally:
        listener.read(files.touched)


def _build(build: Build, ending: Ending) -> Result:
    project, tools, _, pool, _, report, _ = build
    settings, files = project.settings, project.files
    pool.start(int(may_fork()), tools.identity, tools.warm_up)  # the compiler is slow to start
    can_be_stamped = _watch_places(project, tools)
    report.add(*unused_inputs(settings, project.listing, project.languages, project.target))
    report.stop_on_errors()

    last = ending.begin(build, Context.of(project, tools.identity))
    unchanged = record.unchanged_units(project, last.units, ending.has)
    with files.recording() as surveyed:
        if settings.commands:
            files.digest(str(settings.commands))  # for the depfile
        pairing = ending.adjusted(pair(project, last.survey, report))
        made = BuiltUnits(last.units)
        if not _all_current(project, pairing, last, unchanged):
            from shadergen.builder.making import make_units

            made = make_units(ending, pairing, unchanged)

    report.add(*advice.diagnostics_of(project, made.units))
    if report.failed and (cause := advice.common_cause(project, made.units)):
        report.clear()
        raise BuildError(cause)
    catalog = _link(build, made.units, last.catalog) if ending.links else None
    report.stop_on_errors()

    new = last._replace(survey=pairing.survey, units=made.units, catalog=catalog)
    changed = ending.finish(new, made.contents, surveyed)
    can_be_stamped &= not any(unit.provisional for unit in made.units)
    return Result(
        output=settings.output,
        shaders=sum(len(unit.codes) for unit in made.units),
        compiled=len(made.reasons),
        diagnostics=tuple(files.quote(each, settings) for each in report),
        reasons=made.reasons,
        changed=changed,
        remote=(made.remote or Traffic()) if settings.remote_cache else None,
        workers=made.workers,
        shard=settings.shard,
        signatures={**files.signatures, **ending.signatures} if can_be_stamped else {},
    )


def open_with_calls(settings: Settings, files: Files) -> Project:
    if settings.commands and any(LANGUAGES[n].takes_calls for n in settings.language or LANGUAGES):
        from shadergen.calls.variants import project_with_calls

        return project_with_calls(settings, files)
    return open_project(settings, files)


def _watch_places(project: Project, tools: Toolset) -> bool:
    """Note what was looked at but not read. Gives whether that is all that a build depends on."""
    settings, folders = project.settings, project.listing.folders
    places = tools.places(settings)
    if places is None or settings.commands or settings.shard or settings.has_detour:
        return False
    others = map(str, (*settings.sources, *settings.include_dirs, *places_of_settings(settings)))
    project.files.watch([*places, *folders, *links_in(folders), *others, *project.listing.marks])
    return True


def _all_current(
    project: Project, pairing: Pairing, last: BuildRecord, unchanged: Mapping[Source, Unit]
) -> bool:
    same = pairing.sources == list(unchanged) == [unit.source for unit in last.units]
    return same and all(project.search.unchanged(unit.reads) for unit in last.units)


def _link(build: Build, units: Sequence[Unit], last: Catalog | None) -> Catalog:
    project, report, catalog = build.project, build.report, last
    if report.failed or not catalog or not record.is_current(catalog, project, units):
        from shadergen.link import link
        from shadergen.model.shaders import decode_shaders

        # Of two shaders with one name, which is an error already, only one is linked.
        found = (shader for unit in units for shader in decode_shaders(unit.section(SHADERS)))
        shaders = list({shader.name: shader for shader in found}.values())
        extensions = build.tools.first.optional_extensions(project, build.store)
        pruned = bool(project.settings.only) or not all(extensions.values())
        catalog = link(project, shaders, record.catalog_key(project, units), report.failed, pruned)
    report.add(*catalog.diagnostics)
    return catalog
