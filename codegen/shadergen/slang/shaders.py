"""What Slang's compiler made of rendered shaders, in the author's terms."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial

from shadergen.builder.modules import outcome_of, with_module
from shadergen.builder.tools import Compiled
from shadergen.diagnostics import Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.model.jobs import Flags, Job, Outcome, Staged
from shadergen.render.renderer import Rendered
from shadergen.slang.compilation import compile_job
from shadergen.slang.find import SlangCompiler
from shadergen.slang.messages import NO_SUCH_ENTRY_POINT
from shadergen.slang.source import entry_points
from shadergen.spirv import slang_names
from shadergen.spirv.module import InvalidSpirv
from shadergen.storage import digest
from shadergen.store import keys
from shadergen.store.local import Store
from shadergen.toolchain.messages import translate
from shadergen.toolchain.validators.find import Validator
from shadergen.workers.programs import Scratch


def compile_all(
    compiler: SlangCompiler,
    validators: Sequence[Validator],
    project: Project,
    store: Store,
    shaders: Sequence[Rendered],
) -> list[Compiled]:
    results = []
    with Scratch() as scratch:
        for rendered in shaders:
            key = keys.job_keys(rendered.job, compiler.identity).exact
            if not (outcome := store.get(key, Outcome)):
                outcome = compile_job(rendered.job, compiler, project, scratch)
                if not project.target.is_text:
                    outcome = _reflected(outcome, rendered.job)
                store.usage.made.add(key)
                if not outcome.interrupted:
                    store.put(key, outcome)
            inputs = keys.inputs_of(rendered.job, compiler.identity)
            told = _diagnostics(outcome, rendered)
            compiled = Compiled(outcome.code, "", "", "", told, (key,), inputs)
            is_module = outcome.code and not project.target.is_text
            results.append(with_module(compiled, outcome, rendered) if is_module else compiled)
    if project.target.is_text:
        return _as_wgsl(shaders, results, validators, project, store)
    return results


def _reflected(outcome: Outcome, job: Job) -> Outcome:
    if not outcome.code:
        return outcome
    try:
        return outcome_of(outcome.code, job.flags.target_env)._replace(messages=outcome.messages)
    except InvalidSpirv as error:
        return Outcome(None, (Diagnostic(f"Slang's result {error}"),), interrupted=True)


def _diagnostics(outcome: Outcome, rendered: Rendered) -> list[Diagnostic]:
    job, variant = rendered.job, rendered.variant
    messages = outcome.messages
    if absent := tuple(each for each in messages if each.code == NO_SUCH_ENTRY_POINT):
        is_one_of_several = variant.name != variant.params["NAME"]
        if is_one_of_several and _may_be_taken_out(str(variant.controls.entry), job):
            return []
        messages = absent
    labelled = tuple(file._replace(name=file.label) for file in job.headers)
    return translate(messages, job._replace(headers=labelled), warnings_fail=False)


def _may_be_taken_out(entry: str, job: Job) -> bool:
    """By the preprocessor. One of an included file may go with its #include."""
    own = [each.is_conditional for each in entry_points(job.source.text) if each.name == entry]
    return all(own) if own else any("#if" in file.text for file in (job.source, *job.headers))


def _as_wgsl(
    shaders: Sequence[Rendered],
    results: list[Compiled],
    validators: Sequence[Validator],
    project: Project,
    store: Store,
) -> list[Compiled]:
    """Read and validated like WGSL that an author wrote. A fault there has no line of Slang."""
    from shadergen.builder.wgsl_shaders import read_all

    made = {}
    for at, (rendered, compiled) in enumerate(zip(shaders, results, strict=True)):
        if compiled.code:
            text, start = compiled.code.decode(), Location(rendered.variant.template.path, 1)
            source = Staged("", "", text, digest(text), partial(_always, start), {})
            made[at] = rendered._replace(job=Job(source, (), Flags("any", "")))
    for at, read in zip(made, read_all(project, validators, store, [*made.values()]), strict=True):
        own = results[at]
        if read.interface:
            slang_names.restore_in_wgsl(interface := json.loads(read.interface))
            read = read._replace(interface=json.dumps(interface, separators=(",", ":")))
        told = [*own.diagnostics, *read.diagnostics]
        results[at] = read._replace(
            diagnostics=told, keys=(*own.keys, *read.keys), inputs=own.inputs
        )
    return results


def _always(where: Location, line: int) -> Location:
    return where
