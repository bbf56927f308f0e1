"""Hover, definition, completion and a variant's source. A line and a column count from 0 here."""

from __future__ import annotations

import inspect
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from shadergen.diagnostics import BuildError, Location, fault, some
from shadergen.editor.context import EditedProject
from shadergen.inputs.params import DEFAULTS, FORALL, documents
from shadergen.languages.live_text import live_text
from shadergen.model.jobs import OWN_LINE_MARK
from shadergen.model.units import Source
from shadergen.model.values import label
from shadergen.model.variants import Variant
from shadergen.render.renderer import Rendered
from shadergen.storage import write_atomically

RENDERED = "rendered-variants"  # in the cache folder
_MOST_VARIANTS, _MOST_RENDERED, _MOST_SHOWN = 2000, 24, 12
_CALL = re.compile(r"\$\{.*\(|\{%[-+]? *(?:include|call)\b")
_INCLUDE = re.compile(
    r'\b(?:include|import|from|extends)\s*["\'<]([^"\'>]+)|\bimport\s+([\w.]+)\s*;'
)


def _variants(edited: EditedProject, most: int = _MOST_VARIANTS) -> list[Variant]:
    """Spread evenly over all. Those before a fault still count."""
    found: list[Variant] = []
    for source in edited.sources():
        with suppress(BuildError):
            found += itertools.islice(edited.variants(source), max(_MOST_VARIANTS - len(found), 0))
    return found[:: -(-len(found) // most) or 1]


def _rendered(edited: EditedProject) -> Iterator[Rendered]:
    for variant in _variants(edited, _MOST_RENDERED):
        with suppress(BuildError):
            yield edited.renderers.render(variant)


def _text_at(edited: EditedProject, line: int, column: int) -> tuple[str, str]:
    """The line, and the word there."""
    text = "".join(edited.files.read(edited.path).split("\n")[line : line + 1])
    words = (each[0] for each in re.finditer(r"\w+", text) if each.start() <= column <= each.end())
    return text, next(words, "")


def _listed(title: str, found: Iterable[tuple[str, str]]) -> str:
    """Each value with the variants that have it."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for value, name in found:
        groups[value].append(name)
    rows = [f"{value}  // {some(names, 2)}" for value, names in groups.items()]
    rest = [f"// and {len(rows) - _MOST_SHOWN} more"] * (len(rows) > _MOST_SHOWN)
    return "\n".join([title, "```", *rows[:_MOST_SHOWN], *rest, "```"]) if rows else ""


def hover(edited: EditedProject, line: int, column: int) -> str:
    text, word = _text_at(edited, line, column)
    values = ((label(v.params[word]), v.name) for v in _variants(edited) if word in v.params)
    parts = [_listed(f"parameter `{word}`", values)]
    if not parts[0] and word in edited.renderers.variables:
        parts = [_described(word, edited.renderers.variables[word])]
    if edited.path not in edited.project.listing.params:
        rendered = list(_rendered(edited))
        defined = ((d, each.variant.name) for each in rendered for d in _definitions(each, word))
        parts.append(_listed(f"macro `{word}`", defined))
        where, template = Location(edited.path, line + 1), edited.files.read(edited.path)
        made = ((_made(e, where, template), e.variant.name) for e in rendered if "$" in text)
        parts.append(_listed("this line becomes", (each for each in made if each[0])))
    return "\n\n".join(filter(None, parts))


def _described(name: str, value: Any) -> str:
    if not callable(value):
        return f"variable `{name}` = `{label(value)}`"
    with suppress(TypeError, ValueError):
        name += f"({', '.join(inspect.signature(value).parameters)})"
    return (
        f"helper `{name}`\n\n{(inspect.isroutine(value) and inspect.getdoc(value)) or ''}".strip()
    )


def _definitions(rendered: Rendered, word: str) -> list[str]:
    """Without those of dead branches, where these are known."""
    job = rendered.job
    headers = {each.name: each.text for each in job.headers}
    text = live_text(job.source.text, headers) or "\n".join([job.source.text, *headers.values()])
    pattern = rf"#[ \t]*define[ \t]+({re.escape(word)}\b(?:.*\\\n)*.*)"
    found = re.findall(pattern, text) if word else []
    if (given := rendered.variant.controls.macros.get(word)) is not None:
        found.append(f"{word} {given}".strip())
    return list(dict.fromkeys(f"#define {each.strip()}" for each in found))


def _made(rendered: Rendered, where: Location, template: str) -> str:
    """What a line of a template has become, with what it has called from other files."""
    calls = [n for n, text in enumerate(template.split("\n"), 1) if _CALL.search(text)]
    lines, last, made = rendered.source.split("\n"), 0, []
    for number, text in zip(_numbers(lines), lines, strict=True):
        if not number:
            continue
        at = rendered.job.source.locate(number)
        if at.path == where.path:
            line = last = at.line
        else:
            line = next((each for each in calls if each > last), 0)
        made += [text.strip()] if line == where.line and text.strip() else []
    return "\n".join(made)


def _numbers(lines: list[str]) -> list[int]:
    """As the compiler counts them: a preamble has none, and a #line of ours ends it."""
    ends = [at for at, text in enumerate(lines) if text.endswith(OWN_LINE_MARK)]
    skipped, first = (ends[0] + 1, int(lines[ends[0]].split()[1])) if ends else (0, 1)
    return [0] * skipped + list(range(first, first + len(lines) - skipped))


def definitions(edited: EditedProject, line: int, column: int) -> list[Location]:
    text, word = _text_at(edited, line, column)
    sources = edited.sources()
    if edited.path in edited.project.listing.params:
        above = [each for each in sources if _place(edited, each, "").line <= line + 1]
        own = [each for each in above if each.entry == above[-1].entry]
        return [Location(each.template.path, 1) for each in own]
    if named := _INCLUDE.search(text):
        stem = (named[2] or "").replace(".", "/")
        names = [named[1], f"{named[1]}.slang", f"{stem}.slang", f"{stem.replace('_', '-')}.slang"]
        folders = [each for v in _variants(edited, 1) for each in v.controls.include_dirs]
        found = (edited.project.search.find(n, edited.path, folders) for n in names if n)
        return [Location(path, 1) for path in filter(None, found)][:1]
    if word and not any(word in each.params for each in _variants(edited)):
        return []
    own = [each for each in sources if each.template.path == edited.path and each.entry]
    return [_place(edited, each, word) for each in own if each not in edited.project.called]


def _place(edited: EditedProject, source: Source, parameter: str) -> Location:
    """Of a parameter in its entry, or else of the entry."""
    document = next(e for e in documents(source.params_file, edited.project) if source.entry in e)
    with suppress(BuildError):
        entry = document.mapping(source.entry)
        for part in map(entry.mapping, ("derived", FORALL, DEFAULTS)):
            if parameter in part:
                return part.at(parameter)
    return document.at(source.entry)


def completions(edited: EditedProject) -> dict[str, str]:
    """Each name with its kind."""
    variables = edited.renderers.variables
    found = {name: "helper" if callable(each) else "variable" for name, each in variables.items()}
    return found | {name: "parameter" for each in _variants(edited) for name in each.params}


def variant_names(edited: EditedProject) -> list[str]:
    return [each.name for each in _variants(edited, _MOST_RENDERED)]


def write_variant(edited: EditedProject, name: str) -> tuple[str, str]:
    """Its rendered source, and the path of a copy in the cache. Without a name, the first one's."""
    variant = next((each for each in _variants(edited) if name in ("", each.name)), None)
    if not variant:
        raise fault(f"this file has no variant {name}".strip(), Location(edited.path))
    text = edited.renderers.render(variant).source
    folder = edited.project.settings.cache_dir / RENDERED
    path = os.path.join(folder, f"{variant.name}.{variant.template.language}")
    os.makedirs(folder, exist_ok=True)
    write_atomically(path, text.encode("utf-8", "replace"))
    return text, path
