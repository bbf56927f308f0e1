"""Jobs become SPIR-V: look up, compile, reflect, optimize."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadergen.diagnostics import Code, Diagnostic
from shadergen.languages.live_text import live_digest
from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.spirv.module import InvalidSpirv, has_names
from shadergen.spirv.reflect import reflect
from shadergen.storage import digest
from shadergen.store import keys
from shadergen.store.local import Store
from shadergen.toolchain import half_constants, library, line_numbers
from shadergen.toolchain.batches import Batches
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.probe import job_of, probe_job

_NAMELESS = Diagnostic(
    "the compiler strips names, so interfaces lack them, and may lack unused bindings too",
    severity="warning",
    code=Code.SHARED,
    hint="if it is a wrapper that adds -O or strips the SPIR-V, drop that and use shadergen's -O",
)

Keys = tuple[str, ...]


class KeyedOutcome(NamedTuple):
    key: str
    outcome: Outcome


class CompiledJob(NamedTuple):
    """The optimizer strips names and unused bindings, so the interface needs plain code too."""

    plain: KeyedOutcome
    final: KeyedOutcome  # the same, unless the job is optimized
    is_live: bool  # comments and line numbers cannot change it


def keys_of(job: Job, compiler: Compiler) -> keys.JobKeys:
    """Debug information holds all of the text, and a flag may give it another meaning."""
    live = None
    if compiler.is_direct and not (job.flags.debug or job.flags.extra):
        live = live_digest(job.source.text, {each.name: each.text for each in job.headers})
    return keys.job_keys(job, compiler.identity, live)


def look_up(found: keys.JobKeys, store: Store) -> KeyedOutcome | None:
    for key in dict.fromkeys(found):
        if outcome := store.get(key, Outcome):
            return KeyedOutcome(key, outcome)
    return None


def survey(found: keys.JobKeys, flags: Flags, tools: str, store: Store) -> tuple[Keys, Keys]:
    """The keys of a job that the store has, and those of which it lacks one."""
    plain = look_up(found, store)
    if not plain or flags.optimize == "none":
        return ((plain.key,), ()) if plain else ((), found)
    key = keys.optimized_key(plain.outcome.digest, flags, tools)
    return ((plain.key, key), ()) if store.get(key, Outcome) else ((plain.key,), (key,))


class Compilation:
    def __init__(self, compiler: Compiler, store: Store, seconds: int, in_process: bool) -> None:
        """`in_process`: the compiler's library may be used, at the risk of this process."""
        self.compiler, self._store, self._seconds = compiler, store, seconds
        self._in_process = in_process
        self._batches = Batches(compiler, seconds)
        self._answers: dict[str, bool] = {}

    def run(self, jobs: Sequence[Job]) -> list[CompiledJob]:
        all_keys = [keys_of(job, self.compiler) for job in jobs]
        plain = self._plain(jobs, all_keys)
        final = self._optimized(jobs, plain)
        return [
            CompiledJob(first, last, first.key != found.exact)
            for first, last, found in zip(self._located(jobs, plain), final, all_keys, strict=True)
        ]

    def _plain(self, jobs: Sequence[Job], all_keys: Sequence[keys.JobKeys]) -> list[KeyedOutcome]:
        """One of the jobs with the same live text goes first. Its result may serve the others."""
        steps: dict[keys.JobKeys, KeyedOutcome] = {}
        for is_first_round in (True, False):
            missing: dict[str, tuple[keys.JobKeys, Job]] = {}
            for found, job in zip(all_keys, jobs, strict=True):
                if step := steps.get(found) or look_up(found, self._store):
                    steps[found] = step
                else:
                    key = found.live if is_first_round else found.exact
                    missing.setdefault(key, (found, job.unoptimized()))
            outcomes = self._compile([job for _, job in missing.values()])
            for (found, job), outcome in zip(missing.values(), outcomes, strict=True):
                outcome = self._reflected(outcome, job.flags)
                is_silent = outcome.code and not outcome.messages
                steps[found] = self._keep(found.live if is_silent else found.exact, outcome)
        return [steps[found] for found in all_keys]

    def _compile(self, jobs: Sequence[Job]) -> list[Outcome]:
        outcomes = {}
        for job in jobs:
            if loaded := self._library_for(job.flags):
                outcomes[job.source.name] = loaded.compile(job, self._seconds)
        rest = [job for job in jobs if job.source.name not in outcomes]
        for job, outcome in zip(rest, self._batches.compile(rest), strict=True):
            outcomes[job.source.name] = outcome
        return [self._without_chance(job, outcomes[job.source.name]) for job in jobs]

    def _without_chance(self, job: Job, outcome: Outcome) -> Outcome:
        if half_constants.suspects(outcome.code):
            return half_constants.with_warning(self._batches.compile([job])[0])
        return outcome

    def _reflected(self, outcome: Outcome, flags: Flags) -> Outcome:
        if not outcome.code:
            return outcome
        try:
            interface = reflect(outcome.code, flags.target_env)
        except InvalidSpirv as error:
            text = f"cannot read the SPIR-V that {self.compiler.path} wrote: {error}"
            return Outcome(None, (Diagnostic(text),))
        nameless = () if has_names(outcome.code) else (_NAMELESS,)
        return outcome._replace(interface=interface, messages=outcome.messages + nameless)

    def _optimized(self, jobs: Sequence[Job], plain: Sequence[KeyedOutcome]) -> list[KeyedOutcome]:
        """It is keyed by the plain code, so an edit that changes no code runs no optimizer."""
        steps: dict[str, KeyedOutcome] = {}
        again: dict[str, Job] = {}  # for the program, which takes the source
        final_keys = []
        for job, (key, outcome) in zip(jobs, plain, strict=True):
            if not outcome.code or job.flags.optimize == "none":
                steps[key] = KeyedOutcome(key, outcome)
            else:
                key = keys.optimized_key(outcome.digest, job.flags, self.compiler.identity)
                if key not in steps and (known := self._store.get(key, Outcome)):
                    steps[key] = KeyedOutcome(key, known)
                elif key not in steps and (loaded := self._library_for(job.flags)):
                    steps[key] = self._keep(key, loaded.optimize(job, outcome.code, self._seconds))
                elif key not in steps:
                    again.setdefault(key, job)
            final_keys.append(key)
        for key, outcome in zip(again, self._compile(list(again.values())), strict=True):
            steps[key] = self._keep(key, outcome)
        return [steps[key] for key in final_keys]

    def _located(self, jobs: Sequence[Job], plain: Sequence[KeyedOutcome]) -> list[KeyedOutcome]:
        """The messages of a source with `#line` get the lines of its files."""
        steps = list(plain)
        moved = [
            index
            for index, job in enumerate(jobs)
            if plain[index].outcome.messages and line_numbers.is_renumbered(job)
        ]
        bare = [line_numbers.without_directives(jobs[index]) for index in moved]
        again = self._plain(bare, [keys.job_keys(job, self.compiler.identity) for job in bare])
        for index, (_, other) in zip(moved, again, strict=True):
            key, outcome = plain[index]
            messages = line_numbers.located(outcome.messages, other.messages)
            steps[index] = KeyedOutcome(key, outcome._replace(messages=messages))
        return steps

    def _keep(self, key: str, outcome: Outcome) -> KeyedOutcome:
        """A failure is not stored, so the next build tries again."""
        self._store.usage.made.add(key)
        if outcome.code:
            outcome = outcome._replace(digest=digest(outcome.code))
            self._store.put(key, outcome)
        return KeyedOutcome(key, outcome)

    def _library_for(self, flags: Flags) -> library.CompilerLibrary | None:
        loaded = library.load(self.compiler) if self._in_process else None
        if not loaded or not loaded.takes(flags):
            return None
        # The program is the judge of a library that it is not linked with, and of a target that
        # an older library would take for another.
        if self.compiler.is_linked and flags.target_env < "vulkan1.3" and flags.target_spv < "1.6":
            return loaded
        job = probe_job(flags)

        def agrees() -> bool:
            code = loaded.compile(job, self._seconds).code
            return bool(code) and code == self._batches.compile([job])[0].code

        return loaded if self._answer(f"agrees {job.flags}", agrees) else None

    def supports(self, extension: str) -> bool:
        """`compiler_supports` in templates and params."""
        if not isinstance(extension, str) or not re.fullmatch(r"\w+", extension, re.ASCII):
            raise ValueError(f"compiler_supports takes the name of an extension, not {extension!r}")

        def knows() -> bool:
            text = f"#version 450\n#extension {extension} : require\nvoid main() {{}}\n"
            (outcome,) = self._compile([job_of(text, Flags("comp", "vulkan1.1"))])
            if outcome.interrupted:
                raise ValueError(f"cannot ask for {extension}: {outcome.messages[0].message}")
            # Any other complaint, as about the stage or the target, shows that it knows it.
            return all(message.code != Code.UNKNOWN_EXTENSION for message in outcome.messages)

        return self._answer(f"supports {extension}", knows)

    def _answer(self, question: str, find_out: Callable[[], bool]) -> bool:
        """About the compiler. It is cached."""
        if question not in self._answers:
            key = keys.key_of(question, self.compiler.identity)
            if (answer := self._store.get(key, bool)) is None:
                self._store.put(key, answer := find_out())
            self._answers[question] = answer
        return self._answers[question]
