"""The second step: unoptimized SPIR-V to optimized. It is keyed by the code, not by the source.

The compiler's own optimizer library does it where that gives the compiler's bytes. Otherwise, and
wherever the library fails, the compiler takes the source again, and has the last word.
"""

from __future__ import annotations

from functools import partial

from shadergen.builder.plain_step import PlainStep
from shadergen.builder.results import Results
from shadergen.cache import keys
from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.optimizer import TARGETS
from shadergen.toolchain.pool import Workers
from shadergen.toolchain.probe import probe_job

_AGREES, _DIFFERS = b"the library agrees", b"the library differs"


class OptimizeStep:
    def __init__(
        self, compiler: Compiler, pool: Workers, results: Results, plain: PlainStep
    ) -> None:
        self._compiler, self._pool, self._results, self._plain = compiler, pool, results, plain

    def request(self, job: Job, plain: Outcome, template: str) -> str:
        """Gives the key of the result."""
        key = keys.optimized_key(plain.digest, job.flags, self._compiler.identity)
        self._results.request(key, partial(self._make, key, job, plain), template)
        return key

    def _make(self, key: str, job: Job, plain: Outcome) -> None:
        usual = job.flags.target_env in TARGETS and not job.flags.extra  # a flag may steer it
        if self._compiler.optimizer_library and usual:
            verdict = keys.verdict_key(job.flags, self._compiler.identity)
            self._results.request(verdict, partial(self._judge, verdict, job.flags))
            self._results.when_settled(verdict, partial(self._start, key, job, plain))
        else:
            self._compile_again(key, job)

    def _start(self, key: str, job: Job, plain: Outcome, verdict: Outcome) -> None:
        if verdict.spirv == _AGREES and plain.spirv:
            self._pool.optimize(key, job.flags, plain.spirv, partial(self._optimized, key, job))
        else:
            self._compile_again(key, job)

    def _optimized(self, key: str, job: Job, outcome: Outcome) -> None:
        if outcome.spirv:
            self._results.settle(key, outcome)
        else:
            self._compile_again(key, job)

    def _compile_again(self, key: str, job: Job) -> None:
        self._pool.compile(key, job, partial(self._results.settle, key))

    def _judge(self, key: str, flags: Flags) -> None:
        """Have a probe optimized both ways. The verdict is cached like any other result."""
        job = probe_job(flags)
        outputs: list[bytes | None] = []

        def compare(outcome: Outcome) -> None:
            outputs.append(outcome.spirv)
            if len(outputs) == 2:
                verdict = _AGREES if outputs[0] == outputs[1] else _DIFFERS
                # A failure may not last, and an outcome without bytes is not cached.
                self._results.settle(key, Outcome(verdict if all(outputs) else None))

        def optimize(plain: Outcome) -> None:
            if plain.spirv:
                self._pool.optimize(f"{key}-library", job.flags, plain.spirv, compare)
            else:
                compare(plain)

        self._pool.compile(f"{key}-compiler", job, compare)
        self._results.when_settled(self._plain.request(job), optimize)
