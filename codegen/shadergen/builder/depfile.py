"""The depfile for Make and Ninja."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from shadergen.diagnostics import Location, display, fault
from shadergen.inputs.project import Project
from shadergen.inputs.routes import Routes, links_in
from shadergen.model.names import MANIFEST, Names
from shadergen.model.settings import TUNING_FILE
from shadergen.model.units import Reads
from shadergen.storage import read_or_none

# Make and Ninja have no common escape for these, and to Make a `;` starts a recipe.
_INEXPRESSIBLE = re.compile(r"[\x00-\x1f;=|%*?\\]|^~|\)$|:\s|:$")
_ALWAYS = "shadergen-always-runs"


def depfile(project: Project, all_reads: Iterable[Reads]) -> bytes:
    """Folders are listed too: their time stamps change when a file is added to them."""
    settings, folders, reads = project.settings, project.listing.folders, Reads.empty()
    for each in all_reads:
        reads.include(each)
    found = {**{path: None for path, known in reads.digests.items() if not known}, **reads.found}
    paths = {*folders, *filter(None, found.values())}
    paths.update(path for path, known in reads.digests.items() if known)
    paths.update([str(settings.file)] if settings.file else [])
    paths.update(_link_folders([*paths, *found, *map(str, settings.sources), *links_in(folders)]))
    # The root's time stamp changes too often to watch it for a tuning file. A build system can
    # glob for one of the usual name.
    awaited = not found.get(str(settings.tuning)) and settings.tuning != settings.root / TUNING_FILE
    paths.update([_ALWAYS] if awaited else [])
    for candidate in found.keys() - {str(settings.tuning)}:
        folder = os.path.dirname(candidate)
        while not os.path.isdir(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        paths.add(os.path.realpath(folder))
    names = (Names(settings.name).cpp, Names(settings.name).header(), MANIFEST)
    given = settings.depfile_target
    targets = [given] if given else [display(settings.output / name) for name in names]
    # Whoever names the target by its full path may read the depfile from another folder.
    spell: Callable[[str], str] = str if given and os.path.isabs(given) else display
    written = list(map(_escape, targets))
    if _ALWAYS in written:
        hint = "name a plainer one with --depfile-target"
        raise fault("a depfile cannot express the path of its target", hint=hint)
    needs = sorted({_escape(spell(path)) for path in paths})
    # The empty rules keep Make going when one of the files has been deleted.
    rule = " \\\n  ".join([f"{' '.join(written)}:", *needs])
    return os.fsencode("\n\n".join([rule, *(f"{need}:" for need in needs)]) + "\n")


def _link_folders(paths: Iterable[str]) -> Iterator[str]:
    """Make and Ninja see only a link's target, so a new target shows only in the link's folder."""
    for route in map(Routes().to, paths):
        yield from map(os.path.dirname, route.links)
        if route.links and not route.complete:
            yield os.path.dirname(route.end)  # where the missing target would appear


def check_place(path: Path, outputs: Iterable[Path]) -> None:
    """Refuse a place where the depfile would overwrite something else."""
    first_line = ((path.is_file() and read_or_none(path, 1 << 14)) or b"").partition(b"\n")[0]
    foreign = first_line and path.suffix != ".d" and not first_line.endswith(b": \\")
    if foreign or path in outputs:
        hint = "give it a name of its own that ends with .d"
        raise fault("the depfile would overwrite this file", Location(str(path)), hint)


def _escape(path: str) -> str:
    text = path.replace(os.sep, "/")
    if _INEXPRESSIBLE.search(text):
        return _ALWAYS
    special = r"([ #])" if os.name == "nt" else r"([ #:])"
    return re.sub(special, r"\\\1", text).replace("$", "$$")
