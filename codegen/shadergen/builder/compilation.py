"""Jobs become SPIR-V, from the cache where it has them and the compiler otherwise."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from shadergen.cache import keys
from shadergen.cache.store import Store
from shadergen.diagnostics import Code
from shadergen.model.jobs import Job, Message, Outcome
from shadergen.model.settings import Settings
from shadergen.spirv.module import InvalidSpirv, has_names
from shadergen.spirv.reflect import reflect
from shadergen.storage import digest
from shadergen.toolchain import line_numbers
from shadergen.toolchain.pool import Pool
from shadergen.toolchain.session import Session

_NAMELESS = Message(
    "warning",
    "the compiler strips names, so interfaces lack them, and may lack unused bindings too",
    code=Code.COMPILER,
    hint="if it is a wrapper that adds -O or strips the SPIR-V, drop that and use shadergen's -O",
)


class Compiled(NamedTuple):
    spirv: bytes | None  # None after an error
    digest: str
    interface: str  # as JSON
    messages: tuple[Message, ...]
    optimizer_said: tuple[Message, ...] | None  # if it failed, and `spirv` is the unoptimized code
    inputs: dict[str, str]  # what the compilation depends on
    is_new: bool  # no cache had it, and it is the first shader with this source


class Compilation:
    def __init__(
        self,
        settings: Settings,
        session: Session,
        store: Store,
        force: bool,
        tick: Callable[[], None],
    ) -> None:
        self._inputs: dict[str, dict[str, str]] = {}
        self._new: set[str] = set()
        self._compiler = compiler = session.compiler
        self._store = store
        self._force = force
        self._tick = tick
        self._pool = Pool(compiler, settings.jobs, settings.limits.compile_seconds, self._done)
        self._outcomes: dict[str, Outcome | None] = {}
        self._final_keys: set[str] = set()
        self._added: list[tuple[str, Job, str, str]] = []

    def close(self) -> None:
        self._pool.close()

    def add(self, name: str, job: Job) -> None:
        self._inputs[name] = keys.inputs_of(job, self._compiler.identity)
        declared = final = keys.key_of(self._inputs[name])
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
            self._new.add(name)
        self._added.append((name, job, declared, final))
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
        for _, job, key, _ in self._added:
            outcome = self._outcomes[key]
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

    def finish(self) -> dict[str, Compiled]:
        self._pool.drain()
        self._undo_line_directives()
        results = {}
        for name, _, declared_key, final_key in self._added:
            # An outcome is missing only after the pool gave up, which it does with errors.
            declared = self._outcomes[declared_key] or Outcome(None)
            final = self._outcomes[final_key] or Outcome(None, interrupted=True)
            messages, refusal = declared.messages, None
            if final.interrupted or not declared.spirv:
                if final.interrupted and final_key != declared_key:
                    messages += final.messages
                final = Outcome(None)
            elif final.spirv is None:
                refusal, final = final.messages, declared
            about = (refusal, self._inputs[name], name in self._new)
            results[name] = Compiled(
                final.spirv, final.digest, declared.interface, messages, *about
            )
        return results
