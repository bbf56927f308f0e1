"""Rendered variants become shaders, from the cache where it has them and the compiler otherwise."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import lru_cache

from shadergen.cache import keys
from shadergen.cache.store import Store
from shadergen.diagnostics import Code, Diagnostic, Location
from shadergen.findings import Findings, translate
from shadergen.model.settings import Settings
from shadergen.model.shaders import Job, Message, Outcome, Rendered, Shader
from shadergen.portable.interface import Interface, read_interface
from shadergen.spirv import line_numbers
from shadergen.spirv.find import Compiler
from shadergen.spirv.module import InvalidSpirv, has_names
from shadergen.spirv.pool import Pool
from shadergen.spirv.reflect import reflect
from shadergen.storage import digest

_NAMELESS = Message(
    "warning",
    "the compiler strips names, so interfaces lack them, and may lack unused bindings too",
    code=Code.COMPILER,
    hint="if it is a wrapper that adds -O or strips the SPIR-V, drop that and use shadergen's -O",
)


class Compilation:
    def __init__(
        self,
        settings: Settings,
        compiler: Compiler,
        store: Store,
        force: bool,
        tick: Callable[[], None],
    ) -> None:
        self.inputs: dict[str, dict[str, str]] = {}  # shader → what its compilation depends on
        self.compiled: list[str] = []  # one name for each distinct source that was compiled
        self._settings = settings
        self._compiler = compiler
        self._store = store
        self._force = force
        self._tick = tick
        self._pool = Pool(compiler, settings.jobs, settings.limits.compile_seconds, self._done)
        self._outcomes: dict[str, Outcome | None] = {}
        self._final_keys: set[str] = set()
        self._added: list[tuple[Rendered, str, str]] = []

    def close(self) -> None:
        self._pool.close()
        self._store.trim()

    def add(self, rendered: Rendered) -> None:
        job, name = rendered.job, rendered.variant.name
        self.inputs[name] = keys.inputs_of(job, self._compiler.identity)
        declared = final = keys.key_of(self.inputs[name])
        submitted = self._request(final, job)
        if submitted:
            self._final_keys.add(final)
        else:
            self._tick()
        if job.flags.optimize != "none":
            # The optimizer strips names and unused bindings, so the interface needs a plain build.
            plain = job._replace(flags=job.flags._replace(optimize="none"))
            declared = keys.key_of(keys.inputs_of(plain, self._compiler.identity))
            submitted |= self._request(declared, plain)
        if submitted:
            self.compiled.append(name)
        self._added.append((rendered, declared, final))
        self._pool.poll()

    def _request(self, key: str, job: Job) -> bool:
        if key in self._outcomes:
            return False
        self._outcomes[key] = None if self._force else self._store.get(key)
        if self._outcomes[key] is None:
            self._pool.submit(key, job)
        return self._outcomes[key] is None

    def _done(self, key: str, job: Job, outcome: Outcome) -> None:
        outcome = outcome._replace(digest=digest(outcome.spirv or b""))
        if (spirv := outcome.spirv) and job.flags.optimize == "none":
            try:
                outcome = outcome._replace(interface=reflect(spirv))
                if not has_names(spirv):
                    outcome = outcome._replace(messages=(*outcome.messages, _NAMELESS))
            except InvalidSpirv as error:
                text = f"cannot read the SPIR-V that {self._compiler.path} wrote: {error}"
                outcome = Outcome(None, (Message("error", text),))
        self._outcomes[key] = outcome
        self._store.put(key, outcome)
        if key in self._final_keys:
            self._tick()

    def _undo_line_directives(self) -> None:
        again = {}
        for rendered, key, _ in self._added:
            outcome, job = self._outcomes[key], rendered.job
            if outcome and outcome.messages and line_numbers.is_renumbered(job):
                job = job._replace(flags=job.flags._replace(optimize="none"))
                plain = line_numbers.without_directives(job)
                again[key] = keys.key_of(keys.inputs_of(plain, self._compiler.identity))
                self._request(again[key], plain)
        self._pool.drain()
        for key, other in again.items():
            first, second = self._outcomes[key], self._outcomes[other]
            if first and second:
                messages = line_numbers.located(first.messages, second.messages)
                self._outcomes[key] = first._replace(messages=messages)

    def flush(self) -> None:
        self._pool.flush()

    def finish(self, findings: Findings) -> Iterator[Shader]:
        self._pool.flush()
        for known in filter(None, list(self._outcomes.values())):
            if known.interface:
                _parse(known.interface)  # now, while the compilers run
        self._pool.drain()
        self._undo_line_directives()
        for rendered, declared_key, final_key in self._added:
            variant, job = rendered.variant, rendered.job
            declared, final = self._outcomes[declared_key], self._outcomes[final_key]
            for outcome in (declared, final if final and final.interrupted else None):
                if outcome and outcome.messages:
                    findings.add(
                        variant, *translate(outcome.messages, job, self._settings.imitating)
                    )
            # An outcome is missing only after the pool gave up, which it does with errors.
            if not (declared and final and declared.spirv) or final.interrupted:
                continue
            if final.spirv is None:
                findings.add(variant, _optimizer_warning(variant.template.path, final))
            spirv, identity = (
                final.spirv or declared.spirv,
                (final if final.spirv else declared).digest,
            )
            yield Shader(rendered, spirv, identity, _parse(declared.interface), declared.interface)


def _optimizer_warning(path: str, outcome: Outcome) -> Diagnostic:
    said = tuple(message.text[:200] for message in outcome.messages[:2])
    message = "the optimizer failed, so the unoptimized shader is used"
    return Diagnostic(message, Location(path, 1), notes=said, severity="warning")


@lru_cache(maxsize=4096)
def _parse(interface: str) -> Interface:
    return read_interface(json.loads(interface))
