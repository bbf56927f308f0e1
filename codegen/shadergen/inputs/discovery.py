"""Finds the files of the source folders and sorts them by kind."""

import os
from typing import NamedTuple

from shadergen.diagnostics import Location, display, fault, suggest
from shadergen.model.names import OWNED_LIST, Names
from shadergen.model.settings import Settings
from shadergen.model.variants import STAGES, Template

_TEMPLATE_ENDINGS = ("glslt", "glsl", *STAGES)
_HEADER_ENDINGS = ("glslh", "h", "hlsl", "hlslh", "inc")
_YAML_ENDINGS = ("yaml", "yml")


class Listing(NamedTuple):
    folders: list[str]
    templates: list[str]
    headers: list[str]
    params: list[str]
    ops: list[str]


def discover(settings: Settings) -> Listing:
    _check_overlap(settings)
    listing = Listing([], [], [], [], [])
    visited = {os.path.realpath(folder) for folder in (settings.output, settings.cache_dir)}
    seen: set[tuple[str, str]] = set()
    pending = [str(source) for source in reversed(settings.sources)]
    roots = set(pending)
    while pending:
        folder = pending.pop()
        real = os.path.realpath(folder)
        if real in visited:
            continue
        visited.add(real)
        entries = _entries(folder)
        if folder not in roots and any(entry.name == OWNED_LIST for entry in entries):
            continue  # the output of another build
        listing.folders.append(folder)
        subfolders = []
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name == "__pycache__":
                continue
            path = os.path.join(real, entry.name)
            if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
                subfolders.append(entry.path)
            elif (kind := _kind(entry.name, listing)) is not None and path != str(settings.tuning):
                # A link that only repeats a file under its own name adds nothing.
                identity = (os.path.realpath(path) if entry.is_symlink() else path, entry.name)
                if identity not in seen:
                    seen.add(identity)
                    kind.append(path)
        pending += reversed(subfolders)
    return listing


def _check_overlap(settings: Settings) -> None:
    inner = ["", *Names.of(settings).folders]
    written = {os.path.realpath(settings.output / name) for name in inner}
    for source in settings.sources:
        if os.path.realpath(source) in written:
            message = f"the build would write into its source folder {display(source)}"
            raise fault(message, hint="choose another output folder with -o")
    if settings.depfile and is_source(settings.depfile.name):
        message = f"the depfile {display(settings.depfile)} has the name of a source"
        raise fault(message, hint="end its name with .d")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except FileNotFoundError:
        parent, name = os.path.split(folder)
        siblings = os.listdir(parent) if os.path.isdir(parent) else []
        hint = suggest(name, (s for s in siblings if os.path.isdir(os.path.join(parent, s))))
        raise fault(f"there is no source folder {display(folder)}", hint=hint) from None
    except NotADirectoryError:
        hint = "name its folder, and pick shaders with --only"
        raise fault("a source must be a folder", Location(folder), hint) from None
    except OSError as error:
        raise fault(f"cannot read the folder: {error.strerror}", Location(folder)) from None


def is_source(name: str) -> bool:
    """Whether a build would take up a file of this name."""
    return not name.startswith(".") and _kind(name, Listing([], [], [], [], [])) is not None


def _kind(name: str, listing: Listing) -> list[str] | None:
    stem, dot, ending = name.lower().rpartition(".")
    if not dot:
        return None
    if ending in _YAML_ENDINGS:
        return listing.ops if stem.endswith(".ops") else listing.params
    if ending in _TEMPLATE_ENDINGS:
        return listing.templates
    return listing.headers if ending in _HEADER_ENDINGS else None


def template_at(path: str) -> Template:
    name = os.path.basename(path)
    jinja = name.lower().endswith(".glslt")
    for ending in (".glslt", ".glsl", ".comp"):
        if name.lower().endswith(ending):
            name = name[: -len(ending)]
    stem, _, ending = name.lower().rpartition(".")
    return Template(name, path, ending if stem and ending in STAGES else "comp", jinja)
