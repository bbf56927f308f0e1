"""Faults found in variants, each told once with the variants that share it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shadergen.diagnostics import Code, Diagnostic, Location, some
from shadergen.model.shaders import Job, Message
from shadergen.model.values import label
from shadergen.model.variants import Variant

_MOST_PER_LINE = 5
_MOST_PER_SHADER = 10
_NO_EXTENSION = re.compile(r"extension not supported: (\w+)")


def translate(messages: Sequence[Message], job: Job, warnings_fail: bool) -> list[Diagnostic]:
    """The compiler's messages about staged files, as diagnostics about the user's files."""
    files = {file.name: file for file in job.headers}
    notes = tuple(message.text for message in messages if message.severity == "note")[:5]
    result = []
    for message in messages:
        if message.severity == "note":
            continue
        if message.code == Code.COMPILER:
            about = (message.text, None, message.hint, (), message.severity)
            result.append(Diagnostic(*about, code=message.code))
            continue
        file = files.get(message.file, job.source)
        where = file.locate(message.line or 1)
        # Whatever follows one of these two is only its consequence.
        if describe := file.faults.get(message.line):
            planted = describe()
            return [planted._replace(where=planted.where or where)]
        if message.severity == "error" and (missing := _NO_EXTENSION.search(message.text)):
            hint = "if the name is right, the compiler is too old: use --compiler pinned"
            text = f"the compiler does not support {missing[1]}"
            return [Diagnostic(text, where, hint, code=Code.COMPILER)]
        severity = "error" if warnings_fail else message.severity
        hint = "the preset treats warnings as errors" if severity != message.severity else ""
        if "'$'" in message.text and warnings_fail:
            hint = "under a preset only ${NAME} is a placeholder; without one, $NAME is too"
        elif not message.line and re.match("#version|.*Missing entry point", message.text):
            hint = "a shader needs a #version line and a main(); end a header's name with .glslh"
        result.append(Diagnostic(message.text, where, hint, notes, severity))
    return result[:_MOST_PER_SHADER]


class Findings:
    def __init__(self, variants: Sequence[Variant]) -> None:
        self._families: defaultdict[str, list[Variant]] = defaultdict(list)
        for variant in variants:
            self._families[variant.template.path].append(variant)
        self._position = {variant: index for index, variant in enumerate(variants)}
        self._found: dict[object, tuple[Diagnostic, dict[Variant, None]]] = {}

    def add(self, variant: Variant, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            # What the compiler lacks is one fault, however many files show it.
            key = diagnostic.message if diagnostic.code == Code.COMPILER else diagnostic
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
