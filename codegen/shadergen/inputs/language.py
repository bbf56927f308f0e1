"""Which languages a build is in, and which of its inputs they have no use for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from shadergen.diagnostics import BuildError, Diagnostic, Location, display, fault
from shadergen.inputs.discovery import Listing, language_of
from shadergen.inputs.files import Files
from shadergen.languages import CHOICES, DEFAULT, LANGUAGES, READY_MADE
from shadergen.languages.language import Language
from shadergen.languages.targets import SPIRV, TARGETS, Target
from shadergen.model.settings import Settings


def choose_languages(
    settings: Settings, listing: Listing, files: Files, called: Collection[str]
) -> tuple[tuple[Language, ...], Target]:
    """Those that the settings name and that have a shader; or else the first that has one."""
    named = [LANGUAGES[name] for name in CHOICES if name in settings.language]
    wanted = TARGETS.get(settings.target or "")
    allowed = [
        e for e in named or map(LANGUAGES.__getitem__, CHOICES) if wanted in (None, *e.targets)
    ]
    if wanted and not allowed:
        hint = "only Slang is compiled to either target"
        raise fault(f"{named[0].title} cannot be built for {wanted.name}", hint=hint)
    ready = _named_in_params(listing, files, "spirv", "command")
    present = {language_of(each.path) for each in listing.templates}
    if not ready and (
        len(allowed) == 1 or (present == {DEFAULT} and DEFAULT in allowed and not called)
    ):
        return (allowed[0],), wanted or allowed[0].targets[0]

    samples = {each: _a_shader(each, settings, listing, files, called) for each in allowed}
    chosen = [each for each in allowed if samples[each]][: None if named else 1]
    if not chosen and ready and (wanted or allowed[0].targets[0]) is SPIRV:
        chosen = [READY_MADE]
    chosen = chosen or [next((each for each in allowed if each in present), allowed[0])]
    shared = [t for t in TARGETS.values() if all(t in each.targets for each in chosen)]
    if not shared:
        notes = tuple(f"{display(samples[each])} is {each.title}" for each in chosen)
        hint = "build once for each, with one --language and an output folder (-o) of its own"
        raise BuildError(Diagnostic("one registry holds one target", None, hint, notes))
    target = wanted or shared[0]
    return tuple(
        dict.fromkeys([*chosen, *[READY_MADE] * (bool(ready) and target is SPIRV)])
    ), target


def _a_shader(
    language: Language, settings: Settings, listing: Listing, files: Files, called: Collection[str]
) -> str:
    """A file that shows that there is a shader in this language; empty if none does."""
    if language.name in called:
        return str(settings.commands)
    keys = [language.name] if language.takes_calls else []
    for template in listing.in_languages(language).templates:
        found = language.scan(_text(template.path, files), template.jinja)
        if not found.is_bare(template.path):
            return template.path
        keys.append(template.name)  # params make it a shader
    return _named_in_params(listing, files, *keys)


def _named_in_params(listing: Listing, files: Files, *keys: str) -> str:
    """A params file that seems to have one of these keys."""
    for path in listing.params:
        text = _text(path, files)
        if any(k in text and re.search(rf"\b{re.escape(k)}[\"']?\s*:", text) for k in keys):
            return path
    return ""


def _text(path: str, files: Files) -> str:
    try:
        return files.read(path)
    except BuildError:  # it is reported if the build needs the file
        return ""


def unused_inputs(
    settings: Settings, listing: Listing, languages: Sequence[Language], target: Target
) -> Iterator[Diagnostic]:
    """A flag is an error. A settings file may also serve a build in another language."""
    name = languages[0].title
    for key in languages[0].refused_settings:
        if getattr(settings, key) != Settings._field_defaults[key]:
            places = (settings.where(each) for each in (key, key.replace("_", "-")))
            where = next((place for place in places if place and place.line), None)
            subject = key if where else f"--{key.replace('_', '-')}"
            message = f"{subject} is for GLSL and SPIR-V, and has no effect on {name}"
            yield Diagnostic(message, where, severity="warning" if where else "error")
    if settings.stubs and not settings.emits("arrays"):
        yield Diagnostic("stubs are arrays, and none are written", hint="add --arrays")
    if listing.ops and not target.runs_ops:
        message = (
            f"ops do not run on {target.api}, so a {target.name} build skips their definitions"
        )
        yield Diagnostic(message, Location(listing.ops[0]), severity="warning")
