"""Jobs become SPIR-V, from the cache where it has them and the compiler otherwise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from shadergen.builder.optimize_step import OptimizeStep
from shadergen.builder.plain_step import PlainStep
from shadergen.builder.results import Results
from shadergen.builder.tools import Compiled, Work
from shadergen.cache import keys
from shadergen.diagnostics import Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.model.jobs import Job, Message, Outcome
from shadergen.model.variants import STAGES
from shadergen.render.renderer import Rendered
from shadergen.spirv.module import stage_of
from shadergen.spirv.reflect import with_subgroup_size
from shadergen.toolchain import line_numbers
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.messages import translate
from shadergen.toolchain.pool import Workers


class Compilation(Work):
    def __init__(
        self,
        project: Project,
        compiler: Compiler,
        pool: Workers,
        results: Results,
        tick: Callable[[], None],
    ) -> None:
        self._warnings_fail = project.preset.warnings_fail
        self._compiler, self._pool, self._results, self._tick = compiler, pool, results, tick
        self._plain = PlainStep(compiler, self._pool, self._results)
        self._optimize = OptimizeStep(compiler, self._pool, self._results, self._plain)
        # Each by the shader's name.
        self._rendered: dict[str, Rendered] = {}
        self._plain_keys: dict[str, str] = {}
        self._optimized_keys: dict[str, str] = {}
        self._finished: set[str] = set()
        self._counted: set[tuple[str, str]] = set()  # each source and level that has a result

    def close(self) -> None:
        self._pool.close()

    def add(self, rendered: Rendered) -> None:
        name, job = rendered.variant.name, rendered.job
        self._rendered[name] = rendered
        # The optimizer strips names and unused bindings, so the interface needs a plain build.
        self._plain_keys[name] = key = self._plain.request(job, self._remote_name(rendered))
        self._results.when_settled(key, partial(self._compiled, name, job))
        self._pool.poll()

    def _compiled(self, name: str, job: Job, plain: Outcome) -> None:
        if not plain.spirv or job.flags.optimize == "none":
            self._finish(name)
            return
        template = self._remote_name(self._rendered[name])
        key = self._optimized_keys[name] = self._optimize.request(job, plain, template)
        self._results.when_settled(key, lambda _: self._finish(name))

    def _finish(self, name: str) -> None:
        self._finished.add(name)
        self._tick()

    def _remote_name(self, rendered: Rendered) -> str:
        """What a remote cache calls the shader's template."""
        return ""

    def _run(self, until: Callable[[], bool]) -> None:
        self._pool.drain(until)

    def _keys_of(self, name: str) -> tuple[str, str]:
        """Of a finished shader's plain code, and of its final code."""
        plain = self._plain_keys[name]
        return plain, self._optimized_keys.get(name, plain)

    def wait_for(self, names: Sequence[str]) -> dict[str, Compiled]:
        """The compilers go on with other shaders while the caller works on these."""
        self._run(until=lambda: self._finished.issuperset(names))
        located = self._undo_line_directives(names)
        results, counted = {}, self._counted
        for name in names:
            rendered = self._rendered[name]
            job = rendered.job
            plain_key, final_key = self._keys_of(name)
            plain, final = self._results.get(plain_key), self._results.get(final_key)
            messages, refusal = located.get(plain_key, plain.messages), None
            if plain.spirv and final.interrupted:
                messages += final.messages
            elif plain.spirv and not final.spirv:
                refusal, final = final.messages, plain
            diagnostics = translate(messages, job, self._warnings_fail)
            if refusal is not None:
                diagnostics.append(_unoptimized(rendered, refusal))
            source = (plain_key, job.flags.optimize)
            missed = plain_key in self._results.missed or final_key in self._results.missed
            results[name] = Compiled(
                code=final.spirv,
                digest=final.digest,
                stage=STAGES[job.flags.stage or stage_of(final.spirv)] if final.spirv else "",
                interface=_interface(plain, rendered),
                diagnostics=diagnostics,
                inputs=keys.inputs_of(job, self._compiler.identity),
                is_new=missed and source not in counted,
            )
            counted.add(source)
        return results

    def _undo_line_directives(self, names: Sequence[str]) -> dict[str, tuple[Message, ...]]:
        """By key, the messages of sources with `#line`, at the lines of their files."""
        again = {}
        for name in names:
            key, job = self._plain_keys[name], self._rendered[name].job
            if self._results.get(key).messages and line_numbers.is_renumbered(job):
                again[key] = self._plain.request(line_numbers.without_directives(job))
        self._pool.drain(until=lambda: not again)
        get = self._results.get
        return {
            key: line_numbers.located(get(key).messages, get(other).messages)
            for key, other in again.items()
        }


def _unoptimized(rendered: Rendered, said: Sequence[Message]) -> Diagnostic:
    return Diagnostic(
        "the optimizer failed, so the unoptimized shader is used",
        Location(rendered.variant.template.path, 1),
        notes=tuple(message.text[:200] for message in said[:2]),
        severity="warning",
    )


def _interface(plain: Outcome, rendered: Rendered) -> str:
    size, target_env = rendered.subgroup_size, rendered.job.flags.target_env
    return with_subgroup_size(plain.interface, size, target_env) if plain.spirv else ""
