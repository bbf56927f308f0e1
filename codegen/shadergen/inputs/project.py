"""All that a build knows before it reads any template."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.diagnostics import BuildError, Diagnostic, Location, display, fault
from shadergen.inputs.discovery import Listing, check_overlap, discover
from shadergen.inputs.files import Files
from shadergen.inputs.language import choose_languages
from shadergen.inputs.search import Search
from shadergen.inputs.usage import read_usage
from shadergen.languages import LANGUAGES
from shadergen.languages.language import Language
from shadergen.languages.targets import TARGETS, Target
from shadergen.model.names import Names
from shadergen.model.settings import Settings
from shadergen.model.units import Source
from shadergen.model.variants import Variant
from shadergen.presets import Preset, load_preset


class Project(NamedTuple):
    settings: Settings
    languages: tuple[Language, ...]
    target: Target
    preset: Preset
    listing: Listing
    files: Files
    search: Search
    called: Mapping[Source, list[Variant]] = {}  # what the calls of --commands compile
    warnings: tuple[Diagnostic, ...] = ()  # of the entries of --commands that are not built

    def usage(self) -> dict[str, Location]:
        """The shaders that `--used` keeps; empty if it keeps all."""
        return read_usage(self.settings, self.files)

    @property
    def names(self) -> Names:
        languages = tuple(each.name for each in self.languages)
        return Names.of(self.settings)._replace(languages=languages, code_ending=self.target.ending)

    def code_digest(self, path: str) -> str | None:
        """Of a GLSL header without its comments; None in any doubt."""
        from shadergen.languages.live_text import code_digest

        try:
            return code_digest(self.files.read(path))
        except BuildError:
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the files as this build has read them, and loads the preset itself."""
        return _for_a_worker, (
            self.settings,
            self.names.languages,
            self.target.key,
            self.listing,
            self.search,
        )


def _for_a_worker(
    settings: Settings, languages: Sequence[str], target: str, listing: Listing, search: Search
) -> Project:
    preset = load_preset(settings.preset, settings.drop_in)
    found = tuple(LANGUAGES[name] for name in languages)
    return Project(settings, found, TARGETS[target], preset, listing, search.files, search)


def require_shaders(settings: Settings, found: object) -> None:
    if found:
        return
    places = ", ".join(map(display, settings.sources)) or "templates/"
    hint = "name the source folders, or start a project with `shadergen init DIR`"
    kind = f"{LANGUAGES[settings.language[0]].title} " if len(settings.language) == 1 else ""
    raise fault(f"found no {kind}shaders in {places}", hint=hint)


def open_project(settings: Settings, files: Files, called: Collection[str] = ()) -> Project:
    """`called` are the languages of the calls of --commands."""
    preset = load_preset(settings.preset, settings.drop_in)
    listing = discover(settings, preset.flat_headers)
    languages, target = choose_languages(settings, listing, files, called)
    listing = listing.in_languages(*languages)
    search = Search(files, settings, listing.headers, preset.flat_headers)
    project = Project(settings, languages, target, preset, listing, files, search)
    check_overlap(settings, project.names)
    # Pairing has the last word. An empty project is told before it needs a compiler.
    require_shaders(settings, listing.templates or listing.params or settings.commands)
    return project
