"""All that a build knows before it reads any template."""

from typing import NamedTuple

from shadergen.diagnostics import display, fault
from shadergen.inputs.discovery import Listing, discover
from shadergen.inputs.files import Files
from shadergen.inputs.search import Search
from shadergen.model.settings import Settings
from shadergen.presets import load_preset
from shadergen.presets.preset import Preset


class Project(NamedTuple):
    settings: Settings
    preset: Preset
    listing: Listing
    files: Files
    search: Search


def open_project(settings: Settings, files: Files, listing: Listing | None = None) -> Project:
    listing = listing or discover(settings)
    if not listing.templates:
        places = ", ".join(map(display, settings.sources)) or "templates/"
        hint = "name the source folders, or start a project with `shadergen init DIR`"
        raise fault(f"found no shaders in {places}", hint=hint)
    preset = load_preset(settings.preset, settings.drop_in)
    search = Search(files, settings, listing.headers, preset.flat_headers)
    return Project(settings, preset, listing, files, search)
