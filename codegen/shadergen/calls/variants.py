"""`--commands`: each call of a database becomes a variant of its source."""

from __future__ import annotations

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence

from shadergen.calls import naming
from shadergen.calls.database import read_database
from shadergen.diagnostics import BuildError, Diagnostic, Location, Report, display, fault, plural
from shadergen.inputs.files import Files
from shadergen.inputs.project import Project, open_project
from shadergen.languages import LANGUAGES
from shadergen.model.settings import Settings
from shadergen.model.units import Source
from shadergen.model.variants import READ_BY_SHADERGEN, Controls, Template, Variant
from shadergen.storage import digest
from shadergen.toolchain.drivers import DRIVERS, KNOWN
from shadergen.toolchain.drivers.call import Call


def project_with_calls(settings: Settings, files: Files) -> Project:
    """With the variants of its database, and with their compilers where it names none."""
    database, report = str(settings.commands), Report()
    calls = naming.without_repeats(read_database(database, files, report, settings.language))
    project = open_project(settings, files, {KNOWN[call.tool].language for call in calls})
    calls = [call for call in calls if KNOWN[call.tool].language in project.names.languages]
    if not calls:
        hint = "name the languages to build with --language"
        raise fault(f"it has no call for {project.languages[0].title}", Location(database), hint)
    names = list(map(naming.by_path(calls) if settings.names == "path" else naming.by_file, calls))
    _check(calls, names, project)
    project.search.number(
        folder for call in calls for folder in (*call.include_dirs, os.path.dirname(call.source))
    )

    variants: defaultdict[Template, list[Variant]] = defaultdict(list)
    for name, call in zip(names, calls, strict=True):
        path = project.files.find(call.source) or call.source
        template = LANGUAGES[KNOWN[call.tool].language].template_at(path, "")
        template = template._replace(jinja=False, plain=True)
        variants[template].append(_variant(name, template, call, settings.target_env))
    called = {Source(key, database, digest(repr(each))): each for key, each in variants.items()}
    settings = settings._replace(
        compiler=settings.compiler or compiler_of([c for c in calls if c.tool in DRIVERS]),
        slang_compiler=settings.slang_compiler
        or compiler_of([c for c in calls if c.tool == "slangc"]),
    )
    return project._replace(settings=settings, called=called, warnings=tuple(report))


def compiler_of(calls: Sequence[Call]) -> str | None:
    """The program that most of the calls run, if this machine has it."""
    commonest = Counter(call.program for call in calls).most_common(1)
    return next((program for program, _ in commonest if shutil.which(program)), None)


def _check(calls: Sequence[Call], names: Sequence[str], project: Project) -> None:
    if groups := naming.clashes(names):
        first, second = (calls[index] for index in groups[0][:2])
        hint = "put their folders into the names with --names path"
        if first.output == second.output:
            hint = "give each call an output of its own"
        notes = [f"they write {display(first.output)} and {display(second.output)}"]
        notes += [f"so it is with {plural(len(groups) - 1, 'more name')}"] if groups[1:] else []
        message = f"two calls give the shader '{names[groups[0][0]]}'"
        raise BuildError(Diagnostic(message, second.where, hint, tuple(notes)))
    if call := next((call for call in calls if call.as_text), None):
        hint = "drop it; for C arrays there is --arrays"
        raise fault(f"shadergen cannot honour the flag {call.as_text}", call.where, hint)
    report = Report()
    for source, call in {call.source: call for call in calls}.items():
        if not project.files.find(source):
            hint = "if your build makes it, build that first" if not os.path.lexists(source) else ""
            report.error(f"cannot find the source {display(source)}", call.where, hint)
    report.stop_on_errors()


def _variant(name: str, template: Template, call: Call, asked_target: str | None) -> Variant:
    params: dict[str, object] = {k: v for k, v in call.macros.items() if k not in READ_BY_SHADERGEN}
    params.update(NAME=name, VARIANT_NAME=name)
    if call.tool in DRIVERS:
        target = call.target_env or asked_target or "vulkan1.0"  # as these compilers have it
        params["VK_VERSION"] = target.removeprefix("vulkan")
    if call.stage:
        params["STAGE"] = call.stage
    controls = Controls(
        macros=call.macros,
        optimize=call.optimize,
        debug=call.debug,
        target_spv=call.target_spv,
        include_dirs=call.include_dirs,
        flags=call.flags,
        entry=call.entry,
    )
    where = call.where or Location(template.path)
    return Variant(name, template, params, where, where, controls=controls)
