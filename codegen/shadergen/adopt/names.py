"""Names for the shaders that were seen. A script's outputs need not have names of their own."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence

from shadergen.adopt.witness import ObservedCall
from shadergen.calls import naming
from shadergen.diagnostics import Diagnostic, Report, plural, some
from shadergen.model.variants import shader_name, template_at
from shadergen.toolchain.drivers.call import STREAM, Call

_LONGEST = 150


def name_shaders(seen: Sequence[ObservedCall], report: Report) -> dict[str, ObservedCall]:
    shaders = _without_repeats(seen)
    calls = [each.call for each in shaders]
    writers = Counter(call.output for call in calls)
    scratch = [not c.variable and (writers[c.output] > 1 or _is_scratch(c.output)) for c in calls]
    names = [
        _by_source(call) if nameless else shader_name(call.variable) or naming.by_file(call)
        for call, nameless in zip(calls, scratch, strict=True)
    ]
    if any(scratch):
        made = some(name for name, nameless in zip(names, scratch, strict=True) if nameless)
        why = "went to a temporary or shared file, and are named after source and macros"
        report.add(Diagnostic(f"{plural(sum(scratch), 'output')} {why}: {made}", severity="note"))

    renamed = [index for group in naming.clashes(names) for index in group if not scratch[index]]
    if renamed:
        by_path = naming.by_path([call for call in calls if call.output != STREAM])
        for index in renamed:
            names[index] = by_path(calls[index])
        why = "share a file name, and have their folders in their names"
        made = some(names[index] for index in renamed)
        report.add(Diagnostic(f"{plural(len(renamed), 'output')} {why}: {made}", severity="note"))
    while groups := naming.clashes(names):
        for group in groups:
            for number, index in enumerate(group, 1):
                names[index] += f"_{number}"
    return dict(sorted(zip(names, shaders, strict=True), key=lambda pair: pair[0]))


def _without_repeats(seen: Sequence[ObservedCall]) -> list[ObservedCall]:
    """In an order that does not depend on which of two parallel calls came first."""
    distinct = {(each.call.meaning, each.source, each.digest): each for each in seen}
    return sorted(
        distinct.values(),
        key=lambda each: (each.call.output, each.call.source, each.call.words, each.source),
    )


def _is_scratch(output: str) -> bool:
    temporary = re.match(r"(tmp|temp(?!oral|late|erat))", os.path.basename(output))
    return output == STREAM or bool(temporary and not os.path.exists(output))


def _by_source(call: Call) -> str:
    stem = "shader" if call.source == STREAM else template_at(call.source).name
    parts = [value if value not in ("", "1") else name for name, value in call.macros.items()]
    return shader_name("_".join([stem, *parts]))[:_LONGEST]
