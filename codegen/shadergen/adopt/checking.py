"""`adopt --check`: whether a project still builds what its script does."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from shadergen.adopt import SETTINGS_FILE, why_other_bytes, witness
from shadergen.adopt.entries import level_of, target_of
from shadergen.adopt.names import name_shaders
from shadergen.builder import dry_run, pipeline
from shadergen.builder.ending import Build, Contents, Ending
from shadergen.builder.listener import Listener
from shadergen.builder.record import BuildRecord, Context, load_record
from shadergen.diagnostics import Diagnostic, Report, display, fault, plural, some
from shadergen.inputs.settings import load_settings
from shadergen.model.units import Reads
from shadergen.render.renderer import Rendered
from shadergen.toolchain.drivers.call import STREAM, Call
from shadergen.wrap.stand_ins import real_compilers

_MOST_NAMED = 40


class _Digests(Ending):
    """Writes nothing, and reuses what the last build made."""

    def begin(self, build: Build, context: Context) -> BuildRecord:
        self.last = load_record(build.project.settings).usable_in(context)
        return super().begin(build, context)

    def finish(self, new: BuildRecord, made: Contents, surveyed: Reads) -> tuple[str, ...]:
        self.found = {code.shader: code.digest for unit in new.units for code in unit.codes}
        return ()


def check(folder: Path, command: Sequence[str], listener: Listener) -> tuple[int, list[Diagnostic]]:
    """The number of the command's shaders, and how they differ from the project's."""
    if not (folder / SETTINGS_FILE).exists():
        hint = "name the adopted folder with -o, or adopt without --check"
        raise fault(f"there is no {display(folder / SETTINGS_FILE)}", hint=hint)
    settings = load_settings({"config": folder / SETTINGS_FILE})._replace(only=())
    report = Report()
    with TemporaryDirectory(prefix="shadergen-adopt-") as log:
        compilers = real_compilers(load_settings({"config": False}), listener.say)
        seen = witness.watch_script(command, compilers, Path(log), report, served=True)
    theirs, ending = name_shaders(seen, Report()), _Digests()
    pipeline.run(settings, listener=listener, ending=ending)
    ours = ending.found

    # A piped call's shader was named after the file that the shell gave it, if there was one.
    spare = {digest: name for name, digest in ours.items() if name not in theirs}
    for name, each in list(theirs.items()):
        if name not in ours and each.call.output == STREAM and each.digest in spare:
            theirs[spare.pop(each.digest)] = theirs.pop(name)
    groups: dict[tuple[str, str], list[str]] = {
        ("error", "only the command builds"): sorted(theirs.keys() - ours.keys()),
        ("error", "only the params build"): sorted(ours.keys() - theirs.keys()),
    }
    foreseen = cache(lambda: {e.variant.name: e for e in dry_run.variants(settings, Listener())})
    for name, each in theirs.items():
        if ours.get(name, each.digest) != each.digest:
            excuse = why_other_bytes(each, each.call.tool)
            is_excused = excuse and _asks_the_same(each.call, foreseen()[name])
            severity, why = excuse if excuse and is_excused else ("error", "")
            groups.setdefault((severity, f"{why}{'; ' * bool(why)}other bytes in"), []).append(name)
    return len(theirs), list(report) + [
        Diagnostic(
            f"{what} {plural(len(names), 'shader')}: {some(names, _MOST_NAMED)}", severity=how
        )
        for (how, what), names in groups.items()
        if names
    ]


def _asks_the_same(call: Call, ours: Rendered) -> bool:
    """For a shader whose bytes differ from run to run, or from place to place."""
    macros = {name: text for name, text in ours.variant.controls.macros.items() if text is not None}
    flags = ours.job.flags
    theirs = (call.source, call.macros, level_of(call), target_of(call), call.debug)
    path = ours.variant.template.path
    return theirs == (path, macros, flags.optimize, flags.target_env, flags.debug)
