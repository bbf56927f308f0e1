"""Has the WGSL modules that shadergen could read judged by an outside validator, in one batch."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from shadergen.builder.tools import Compiled
from shadergen.builder.verdicts import diagnostics_of, not_validated, subject_of
from shadergen.diagnostics import Diagnostic
from shadergen.model.jobs import Staged
from shadergen.model.settings import Settings
from shadergen.registry.interface import read_interface
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain.validators.batch import Subject, Unusable, Verdict, judge
from shadergen.toolchain.validators.find import HOW_TO_GET, Validator


def validated(
    modules: Sequence[tuple[Staged, Compiled]],
    validators: Sequence[Validator],
    settings: Settings,
    store: Store,
) -> list[Compiled]:
    """With the verdicts of the first validator that starts."""
    interfaces = [read_interface(json.loads(each.interface)) for _, each in modules]
    subjects = [subject_of(s.text, i) for (s, _), i in zip(modules, interfaces, strict=True)]
    problems = []
    for validator in validators:
        try:
            verdicts = _verdicts(validator, subjects, store, settings.limits.compile_seconds)
        except Unusable as error:
            problems.append(str(error))
            continue
        results = []
        for (source, each), interface, verdict in zip(modules, interfaces, verdicts, strict=True):
            found = diagnostics_of(verdict, validator.name, source, interface, settings)
            results.append(_with(each, found, provisional=bool(verdict.breakdown)))
        return results
    why = "; ".join(problems) or "found neither Dawn nor wgpu"
    note = not_validated(f"the shaders were not validated: {why}", settings, HOW_TO_GET)
    return [_with(each, [note], provisional=bool(problems)) for _, each in modules]


def _with(compiled: Compiled, found: Iterable[Diagnostic], provisional: bool) -> Compiled:
    return compiled._replace(diagnostics=[*compiled.diagnostics, *found], provisional=provisional)


def _verdicts(
    validator: Validator, subjects: Sequence[Subject], store: Store, seconds: int
) -> list[Verdict]:
    keys = [key_of("validated", validator.identity, each.source) for each in subjects]
    known = {key: stored for key in keys if (stored := store.get(key, Verdict))}
    missing = {key: each for key, each in zip(keys, subjects, strict=True) if key not in known}
    verdicts = judge(validator, list(missing.values()), seconds) if missing else []
    for key, verdict in zip(missing, verdicts, strict=True):
        known[key] = verdict
        if not (verdict.breakdown or verdict.lacks):  # those depend on the machine
            store.put(key, verdict)
    return [known[key] for key in keys]
