"""All that a build knows before it reads any template."""

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, display, fault
from shadergen.inputs.discovery import Listing, check_overlap, discover
from shadergen.inputs.files import Files
from shadergen.inputs.language import choose_language
from shadergen.inputs.search import Search
from shadergen.languages.language import Language
from shadergen.model.names import Names
from shadergen.model.settings import Settings
from shadergen.model.units import Source
from shadergen.model.variants import Variant
from shadergen.presets import load_preset
from shadergen.presets.preset import Preset


class Project(NamedTuple):
    settings: Settings
    language: Language
    preset: Preset
    listing: Listing
    files: Files
    search: Search
    called: Mapping[Source, list[Variant]] = {}  # what the calls of --commands compile
    warnings: tuple[Diagnostic, ...] = ()  # of the entries of --commands that are not built

    @property
    def names(self) -> Names:
        return self.language.names(self.settings)


def require_shaders(settings: Settings, found: object) -> None:
    if found:
        return
    places = ", ".join(map(display, settings.sources)) or "templates/"
    hint = "name the source folders, or start a project with `shadergen init DIR`"
    kind = f"{settings.language[0].upper()} " if len(settings.language) == 1 else ""
    raise fault(f"found no {kind}shaders in {places}", hint=hint)


def open_project(settings: Settings, files: Files, listing: Listing | None = None) -> Project:
    preset = load_preset(settings.preset, settings.drop_in)
    listing = listing or discover(settings, preset.flat_headers)
    language = choose_language(settings, listing, files)
    check_overlap(settings, language)
    listing = listing.in_language(language)
    # Pairing has the last word. An empty project is told before it needs a compiler.
    require_shaders(settings, listing.templates or listing.params or settings.commands)
    search = Search(files, settings, listing.headers, preset.flat_headers)
    return Project(settings, language, preset, listing, files, search)
