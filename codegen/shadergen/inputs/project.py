"""All that a build knows before it reads any template."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic, display, fault
from shadergen.inputs.discovery import Listing, check_overlap, discover
from shadergen.inputs.files import Files
from shadergen.inputs.language import choose_language
from shadergen.inputs.search import Search
from shadergen.languages import LANGUAGES
from shadergen.languages.language import Language
from shadergen.languages.targets import Target
from shadergen.model.names import Names
from shadergen.model.settings import Settings
from shadergen.model.units import Source
from shadergen.model.variants import Variant
from shadergen.presets import Preset, load_preset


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
    def target(self) -> Target:
        return self.language.target

    @property
    def names(self) -> Names:
        return self.language.names(self.settings)

    def code_digest(self, path: str) -> str | None:
        """Of a GLSL header without its comments; None in any doubt."""
        from shadergen.languages.live_text import code_digest

        try:
            return code_digest(self.files.read(path))
        except BuildError:
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the files as this build has read them, and loads the preset itself."""
        return _for_a_worker, (self.settings, self.language.name, self.listing, self.search)


def _for_a_worker(settings: Settings, language: str, listing: Listing, search: Search) -> Project:
    preset = load_preset(settings.preset, settings.drop_in)
    return Project(settings, LANGUAGES[language], preset, listing, search.files, search)


def require_shaders(settings: Settings, found: object) -> None:
    if found:
        return
    places = ", ".join(map(display, settings.sources)) or "templates/"
    hint = "name the source folders, or start a project with `shadergen init DIR`"
    kind = f"{settings.language[0].upper()} " if len(settings.language) == 1 else ""
    raise fault(f"found no {kind}shaders in {places}", hint=hint)


def open_project(settings: Settings, files: Files) -> Project:
    preset = load_preset(settings.preset, settings.drop_in)
    listing = discover(settings, preset.flat_headers)
    language = choose_language(settings, listing, files)
    check_overlap(settings, language)
    listing = listing.in_language(language)
    # Pairing has the last word. An empty project is told before it needs a compiler.
    require_shaders(settings, listing.templates or listing.params or settings.commands)
    search = Search(files, settings, listing.headers, preset.flat_headers)
    return Project(settings, language, preset, listing, files, search)
