"""Faults found in variants, each told once with the variants that share it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shadergen.diagnostics import Diagnostic, Location, some
from shadergen.model.shaders import Job, Message
from shadergen.model.values import label
from shadergen.model.variants import Variant

_MOST_PER_LINE = 5
_MOST_PER_SHADER = 10
_LINE_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*line[ \t]+([0-9]{1,9})", re.MULTILINE)
_NO_EXTENSION = re.compile(r"extension not supported: (\w+)")


def translate(messages: Sequence[Message], job: Job, warnings_fail: bool) -> list[Diagnostic]:
    """The compiler's messages about staged files, as diagnostics about the user's files."""
    files = {file.name: file for file in job.headers}
    notes = tuple(message.text for message in messages if message.severity == "note")[:5]
    result = []
    for message in messages:
        if message.severity == "note":
            continue
        file = files.get(message.file, job.source)
        line = _physical_line(file.text, message.line or 1)
        where = file.locate(line)
        # Whatever follows one of these two is only its consequence.
        if planted := file.faults.get(line):
            return [planted._replace(where=planted.where or where)]
        if message.severity == "error" and (missing := _NO_EXTENSION.search(message.text)):
            hint = "if the name is right, the compiler is too old: use --compiler pinned"
            return [Diagnostic(f"the compiler does not support {missing[1]}", where, hint)]
        severity = "error" if warnings_fail else message.severity
        hint = "the preset treats warnings as errors" if severity != message.severity else ""
        if "'$'" in message.text and warnings_fail:
            hint = "under a preset only ${NAME} is a placeholder; without one, $NAME is too"
        elif not message.line and re.match("#version|.*Missing entry point", message.text):
            hint = "a shader needs a #version line and a main(); end a header's name with .glslh"
        result.append(Diagnostic(message.text, where, hint, notes, severity))
    return result[:_MOST_PER_SHADER]


def _physical_line(text: str, reported: int) -> int:
    """Undo the renumbering by the user's `#line` directives: the last one that fits decides."""
    for match in reversed(list(_LINE_DIRECTIVE.finditer(text))):
        line = text.count("\n", 0, match.end()) + 2 + reported - int(match[1])
        if reported >= int(match[1]) and line <= text.count("\n") + 1:
            return line
    return reported


class Findings:
    def __init__(self, variants: Sequence[Variant]) -> None:
        self._families: defaultdict[str, list[Variant]] = defaultdict(list)
        for variant in variants:
            self._families[variant.template.path].append(variant)
        self._position = {variant: index for index, variant in enumerate(variants)}
        self._found: dict[object, tuple[Diagnostic, dict[Variant, None]]] = {}

    def add(self, variant: Variant, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            # A missing extension is one fault, however many files ask for it.
            everywhere = diagnostic.message.startswith("the compiler does not support")
            key = diagnostic.message if everywhere else diagnostic
            self._found.setdefault(key, (diagnostic, {}))[1][variant] = None

    def __iter__(self) -> Iterator[Diagnostic]:
        told: Counter[tuple[Location | None, str]] = Counter()
        # In the order of the sources, whatever the order of the work was.
        found = [
            (d, sorted(hit, key=self._position.__getitem__)) for d, hit in self._found.values()
        ]
        for diagnostic, affected in sorted(found, key=lambda each: self._position[each[1][0]]):
            told[diagnostic.where, diagnostic.severity] += 1
            if told[diagnostic.where, diagnostic.severity] <= _MOST_PER_LINE:
                yield diagnostic._replace(notes=(*diagnostic.notes, *self._scope(affected)))

    def _scope(self, affected: list[Variant]) -> list[str]:
        templates = dict.fromkeys(variant.template.path for variant in affected)
        family = [variant for path in templates for variant in self._families[path]]
        names = some(variant.name for variant in affected)
        if len(family) == 1:
            return [] if names == family[0].template.name else [f"in {names}"]
        if len(affected) == len(family):
            return [f"in all {len(family)} variants: {names}"]
        shared = [
            f"{key}={label(value)}"
            for key, value in affected[0].params.items()
            if key not in ("NAME", "REGISTER_FOR")
            and all(key in other.params and other.params[key] == value for other in affected)
            and any(other.params.get(key) != value for other in family)
            and (key != "VARIANT_NAME" or len(affected) > 1)
        ]
        common = f", {'all' if len(affected) > 1 else 'with'} {some(shared)}" if shared else ""
        return [f"in {len(affected)} of {len(family)} variants{common}: {names}"]
