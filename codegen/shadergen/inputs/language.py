"""Which language a build is in, and which of its inputs that language has no use for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.diagnostics import BuildError, Diagnostic, Location, display
from shadergen.inputs.discovery import Listing, language_of
from shadergen.inputs.files import Files
from shadergen.languages import DEFAULT, LANGUAGES
from shadergen.languages.language import Language
from shadergen.model.settings import Settings


def choose_language(settings: Settings, listing: Listing, files: Files) -> Language:
    allowed = [each for name, each in LANGUAGES.items() if name in settings.language]
    if len(allowed) == 1:
        return allowed[0]
    if {language_of(each.path) for each in listing.templates} <= {DEFAULT}:
        return DEFAULT
    samples = {
        language: sample
        for language in allowed or LANGUAGES.values()
        if (sample := _a_shader(language, settings, listing, files))
    }
    if allowed and len(samples) > 1:
        notes = tuple(f"{display(path)} is {each.name.upper()}" for each, path in samples.items())
        hint = "build once for each, with one --language and an output folder (-o) of its own"
        raise BuildError(Diagnostic("one registry holds one language", None, hint, notes))
    return next(iter(samples), DEFAULT)


def _a_shader(language: Language, settings: Settings, listing: Listing, files: Files) -> str:
    """A file that shows that there is a shader in this language; empty if none does."""
    if language.takes_calls and settings.commands:
        return str(settings.commands)
    signs = [rf"\b{language.name}[\"']?\s*:"] if language.takes_calls else []
    for template in listing.in_language(language).templates:
        found = language.scan(_text(template.path, files), template.jinja)
        if not found.is_bare(template.path):
            return template.path
        signs.append(rf"\b{re.escape(template.name)}[\"']?\s*:")  # params make it a shader
    texts = ((path, _text(path, files)) for path in listing.params if signs)
    return next((path for path, text in texts if re.search("|".join(signs), text)), "")


def _text(path: str, files: Files) -> str:
    try:
        return files.read(path)
    except BuildError:  # it is reported if the build needs the file
        return ""


def unused_inputs(settings: Settings, listing: Listing, language: Language) -> Iterator[Diagnostic]:
    """A flag is an error. A settings file may also serve a build in another language."""
    name = language.name.upper()
    for key in language.refused_settings:
        if getattr(settings, key) != Settings._field_defaults[key]:
            places = (settings.where(each) for each in (key, key.replace("_", "-")))
            where = next((place for place in places if place and place.line), None)
            subject = key if where else f"--{key.replace('_', '-')}"
            message = f"{subject} is for GLSL and SPIR-V, and has no effect on {name}"
            yield Diagnostic(message, where, severity="warning" if where else "error")
    if settings.stubs and not settings.emits("arrays"):
        yield Diagnostic("stubs are arrays, and none are written", hint="add --arrays")
    if listing.ops and not language.target.runs_ops:
        api = language.target.api
        message = f"ops do not run on {api}, so a {name} build skips their definitions"
        yield Diagnostic(message, Location(listing.ops[0]), severity="warning")
