"""Finds the files of the source folders and sorts them by kind."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadergen.diagnostics import Location, display, fault, suggest
from shadergen.languages import DEFAULT, LANGUAGES
from shadergen.languages.language import Language
from shadergen.model.names import OWNED_LIST, Names
from shadergen.model.settings import Settings
from shadergen.model.variants import Template

_TEMPLATE_ENDINGS = {e: each for each in LANGUAGES.values() for e in each.template_endings}
_HEADER_ENDINGS = {e: each for each in LANGUAGES.values() for e in each.header_endings}
_YAML_ENDINGS = ("yaml", "yml")


class Listing(NamedTuple):
    folders: list[str]
    templates: list[Template]
    headers: list[str]
    params: list[str]
    ops: list[str]
    excluded: list[Template]  # what would be templates without --exclude
    foreign: Sequence[Template] = ()  # the templates of other languages
    marks: list[str] = []  # the list of each other build's output that was skipped

    def in_languages(self, *languages: Language) -> "Listing":
        def own(path: str) -> bool:
            return language_of(path) in languages

        return self._replace(
            templates=[each for each in self.templates if own(each.path)],
            headers=list(filter(own, self.headers)),
            excluded=[each for each in self.excluded if own(each.path)],
            foreign=[each for each in (*self.templates, *self.excluded) if not own(each.path)],
        )


def language_of(path: str) -> Language:
    """Of a template or a header."""
    ending = path.rpartition(".")[2].lower()
    return _TEMPLATE_ENDINGS.get(ending) or _HEADER_ENDINGS.get(ending, DEFAULT)


def discover(settings: Settings, by_name: bool = False) -> Listing:
    """`by_name`: headers are found by their names, so those in excluded folders count too."""
    listing = Listing([], [], [], [], [], [], marks=[])
    visited = {os.path.realpath(folder) for folder in (settings.output, settings.cache_dir)}
    seen: set[tuple[str, str]] = set()
    is_excluded = _exclusion(settings.exclude)
    # Each folder with its path below its source folder, and whether it is excluded.
    pending = [(str(source), "", False) for source in reversed(settings.sources)]
    roots = set(map(str, settings.sources))
    while pending:
        folder, below, all_excluded = pending.pop()
        real = os.path.realpath(folder)
        if real in visited:
            continue
        visited.add(real)
        entries = _entries(folder)
        if folder not in roots and any(entry.name == OWNED_LIST for entry in entries):
            listing.marks.append(os.path.join(folder, OWNED_LIST))
            continue
        listing.folders.append(folder)
        subfolders = []
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name == "__pycache__":
                continue
            path = os.path.join(real, entry.name)
            if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
                inner = f"{below}{entry.name}/"
                excluded = all_excluded or is_excluded(inner)
                if by_name or not excluded:
                    subfolders.append((entry.path, inner, excluded))
            elif (kind := _kind(entry.name)) and path != str(settings.tuning):
                # A link that only repeats a file under its own name adds nothing.
                identity = (os.path.realpath(path) if entry.is_symlink() else path, entry.name)
                excluded = all_excluded or is_excluded(below + entry.name)
                if identity not in seen:
                    seen.update([] if excluded else [identity])
                    _add(listing, kind, path, below if settings.names == "path" else "", excluded)
        pending += reversed(subfolders)
    return listing


def _add(listing: Listing, kind: str, path: str, folders: str, excluded: bool) -> None:
    if kind == "template":
        template = language_of(path).template_at(path, folders)
        (listing.excluded if excluded else listing.templates).append(template)
    elif kind == "header":
        listing.headers.append(path)
    elif not excluded:
        (listing.ops if kind == "ops" else listing.params).append(path)


def _exclusion(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise fault(f"--exclude: {error}", hint="it takes the patterns of .gitignore") from None


def check_overlap(settings: Settings, names: Names) -> None:
    inner = ["", *names.folders]
    written = {os.path.realpath(settings.output / name) for name in inner}
    for source in settings.sources:
        if os.path.realpath(source) in written:
            message = f"the build would write into its source folder {display(source)}"
            raise fault(message, hint="choose another output folder with -o")
    if settings.name.lower() in names.languages:
        raise fault(f"the name '{settings.name}' is taken by the output's own folders")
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
    return not name.startswith(".") and bool(_kind(name))


def _kind(name: str) -> str:
    stem, dot, ending = name.lower().rpartition(".")
    if not dot:
        return ""
    if ending in _YAML_ENDINGS:
        return "ops" if stem.endswith(".ops") else "params"
    if ending in _TEMPLATE_ENDINGS:
        return "template"
    return "header" if ending in _HEADER_ENDINGS else ""
