"""Has the WGSL modules that shadergen could read judged by an outside validator, in one batch."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from shadergen.builder.tools import Compiled, Work
from shadergen.builder.verdicts import diagnostics_of, not_validated, subject_of
from shadergen.cache.store import Store
from shadergen.model.jobs import Outcome, Staged
from shadergen.model.settings import Settings
from shadergen.registry.interface import read_interface
from shadergen.render.renderer import Rendered
from shadergen.storage import digest, own_fingerprint
from shadergen.toolchain.validators.batch import Subject, Unusable, Verdict, judge
from shadergen.toolchain.validators.find import HOW_TO_GET, Validator


class Validation(Work):
    """Adds the verdicts to the results of `reading`."""

    def __init__(
        self,
        reading: Work,
        validators: Sequence[Validator],
        settings: Settings,
        store: Store,
        force: bool,
    ) -> None:
        self._reading, self._validators, self._settings = reading, validators, settings
        self._store, self._force = store, force
        self._waiting: dict[str, Staged] = {}
        self._results: dict[str, Compiled] = {}

    def close(self) -> None:
        self._reading.close()

    def add(self, rendered: Rendered) -> None:
        self._reading.add(rendered)
        self._waiting[rendered.variant.name] = rendered.job.source

    def wait_for(self, names: Sequence[str]) -> dict[str, Compiled]:
        if self._waiting:
            sources, self._waiting = self._waiting, {}
            self._results.update(self._reading.wait_for(list(sources)))
            self._validate({name: sources[name] for name in sources if self._results[name].code})
        return {name: self._results[name] for name in names}

    def _validate(self, sources: Mapping[str, Staged]) -> None:
        results, settings = self._results, self._settings
        interfaces = {name: read_interface(json.loads(results[name].interface)) for name in sources}
        subjects = {name: subject_of(sources[name].text, interfaces[name]) for name in sources}
        problems = []
        for validator in self._validators:
            try:
                verdicts = self._verdicts(validator, subjects)
            except Unusable as error:
                problems.append(str(error))
                continue
            for name, verdict in verdicts.items():
                found = diagnostics_of(
                    verdict, validator.name, sources[name], interfaces[name], settings
                )
                results[name] = results[name]._replace(
                    diagnostics=[*results[name].diagnostics, *found],
                    provisional=bool(verdict.breakdown),
                )
            return
        why = "; ".join(problems) or "found neither Dawn nor wgpu"
        note = not_validated(f"the shaders were not validated: {why}", settings, HOW_TO_GET)
        for name in sources:
            results[name] = results[name]._replace(
                diagnostics=[*results[name].diagnostics, note], provisional=bool(problems)
            )

    def _verdicts(
        self, validator: Validator, subjects: Mapping[str, Subject]
    ) -> dict[str, Verdict]:
        context = ["validated", validator.identity, own_fingerprint()]
        keys = {name: digest(repr([*context, each.source])) for name, each in subjects.items()}
        known, missing = {}, {}
        for name, key in keys.items():
            if not self._force and (stored := self._store.get(key)):
                known[key] = Verdict(*json.loads(stored.interface))
            else:
                missing[key] = subjects[name]
        if missing:
            seconds = self._settings.limits.compile_seconds
            verdicts = judge(validator, list(missing.values()), seconds)
            for key, verdict in zip(missing, verdicts, strict=True):
                known[key] = verdict
                if not (verdict.breakdown or verdict.lacks):  # those depend on the machine
                    self._store.put(key, Outcome(b"", interface=json.dumps(verdict)))
        return {name: known[key] for name, key in keys.items()}
