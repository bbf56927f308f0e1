"""The depfile for Make and Ninja."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from shadergen.diagnostics import Location, display, fault
from shadergen.inputs.files import Files
from shadergen.inputs.project import Project
from shadergen.inputs.routes import Routes, links_in
from shadergen.model.names import MANIFEST, Names
from shadergen.model.settings import TUNING_FILE
from shadergen.model.units import Reads
from shadergen.storage import read_or_none

# Make and Ninja have no common escape for these, and to Make a `;` starts a recipe.
_INEXPRESSIBLE = re.compile(r"[\x00-\x1f;=|%*?\\]|^~|\)$|:\s|:$")
_ALWAYS = "shadergen-always-runs"
_NEXT = b" \\\n  "
_RULE = re.compile(rb"[^\s#;=][^#;=]*:(?: [^#;=]*)?")  # with no recipe, comment or variable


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
    own = Names(settings.name)
    names = [own.cpp, own.header()] if settings.emits("cpp") else []
    names += [own.arrays(), own.header("arrays")] if "arrays" in settings.emit else []
    names += [*settings.extra_outputs, MANIFEST]
    given = settings.depfile_target
    targets = [given] if given else [display(settings.output / name) for name in names]
    # An output is newer than a file that was saved during the build, so only another run helps.
    # A stamp can have the time of the start, and CMake's Makefiles would never forget this rule.
    is_stamp = given and settings.output not in Path(os.path.abspath(given)).parents
    if not is_stamp and not Files(settings.limits.file_size).unchanged(reads):
        paths.add(_ALWAYS)
    # Whoever names the target by its full path may read the depfile from another folder.
    spell: Callable[[str], str] = str if given and os.path.isabs(given) else display
    written = list(map(_escape, targets))
    if _ALWAYS in written:
        hint = "name a plainer one with --depfile-target"
        raise fault("a depfile cannot express the path of its target", hint=hint)
    needs = sorted({_escape(spell(path)) for path in paths})
    return _text(os.fsencode(" ".join(written)), list(map(os.fsencode, needs)))


def _text(targets: bytes, needs: Sequence[bytes]) -> bytes:
    # The empty rules keep Make going when one of the files has been deleted.
    rule = _NEXT.join([targets + b":", *needs])
    return b"\n\n".join([rule, *(need + b":" for need in needs)]) + b"\n"


def _is_ours(data: bytes) -> bool:
    """Whether the file has exactly the form of `_text`, and so holds nothing else."""
    first, *needs = data.partition(b"\n\n")[0].split(_NEXT)
    return bool(needs) and b"\n" not in first and data == _text(first[:-1], needs)


def _link_folders(paths: Iterable[str]) -> Iterator[str]:
    """Make and Ninja see only a link's target, so a new target shows only in the link's folder."""
    for route in map(Routes().to, paths):
        yield from map(os.path.dirname, route.links)
        if route.links and not route.complete:
            yield os.path.dirname(route.end)  # where the missing target would appear


def check_place(path: Path, outputs: Iterable[Path]) -> None:
    """Refuse a place where the depfile would overwrite something else."""
    data = ((path.is_file() and read_or_none(path)) or b"").strip(b"\0").replace(b"\r\n", b"\n")
    # Under a name with .d it may be a compiler's, from before shadergen took that one's place.
    lines = filter(None, data.replace(b"\\\n", b" ").split(b"\n"))
    is_a_compilers = path.suffix == ".d" and all(map(_RULE.fullmatch, lines))
    if (data and not _is_ours(data) and not is_a_compilers) or path in outputs:
        hint = "give the depfile a name of its own, or delete this file"
        raise fault("the depfile would overwrite this file", Location(str(path)), hint)


def _escape(path: str) -> str:
    text = path.replace(os.sep, "/")
    if _INEXPRESSIBLE.search(text):
        return _ALWAYS
    special = r"([ #])" if os.name == "nt" else r"([ #:])"
    return re.sub(special, r"\\\1", text).replace("$", "$$")
