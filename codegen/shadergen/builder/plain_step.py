"""The first step of every compilation: source to unoptimized SPIR-V, and its interface."""

from __future__ import annotations

from functools import partial

from shadergen.builder.results import Results
from shadergen.cache import keys
from shadergen.diagnostics import Code
from shadergen.model.jobs import Job, Message, Outcome
from shadergen.spirv.module import InvalidSpirv, has_names
from shadergen.spirv.reflect import reflect
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.pool import Workers

_NAMELESS = Message(
    "warning",
    "the compiler strips names, so interfaces lack them, and may lack unused bindings too",
    code=Code.SHARED,
    hint="if it is a wrapper that adds -O or strips the SPIR-V, drop that and use shadergen's -O",
)


class PlainStep:
    def __init__(self, compiler: Compiler, pool: Workers, results: Results) -> None:
        self._compiler, self._pool, self._results = compiler, pool, results

    def request(self, job: Job, template: str = "") -> str:
        """Gives the key of the result, whatever level of optimizing the job asks for."""
        key = keys.plain_key(job, self._compiler.identity)
        self._results.request(key, partial(self._compile, key, job.unoptimized()), template)
        return key

    def _compile(self, key: str, job: Job) -> None:
        self._pool.compile(key, job, partial(self._compiled, key, job.flags.target_env))

    def _compiled(self, key: str, target_env: str, outcome: Outcome) -> None:
        if spirv := outcome.spirv:
            try:
                outcome = outcome._replace(interface=reflect(spirv, target_env))
                if not has_names(spirv):
                    outcome = outcome._replace(messages=(*outcome.messages, _NAMELESS))
            except InvalidSpirv as error:
                text = f"cannot read the SPIR-V that {self._compiler.path} wrote: {error}"
                outcome = Outcome(None, (Message("error", text),))
        self._results.settle(key, outcome)
