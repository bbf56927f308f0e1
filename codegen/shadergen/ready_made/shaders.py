"""A variant's module, from its file or its command."""

from __future__ import annotations

import json
import os

from shadergen.builder.modules import outcome_of, with_module
from shadergen.builder.tools import Compiled
from shadergen.diagnostics import BuildError, Diagnostic, display, fault
from shadergen.inputs.project import Project
from shadergen.model.jobs import Outcome
from shadergen.ready_made.commands import lines_of, run_command
from shadergen.render.renderer import Rendered
from shadergen.spirv.module import InvalidSpirv
from shadergen.storage import digest
from shadergen.store.keys import key_of
from shadergen.store.local import Store


def read_module(rendered: Rendered, project: Project, store: Store) -> Compiled:
    with project.files.recording() as reads:
        try:
            compiled = _compiled(rendered, project, store)
        except BuildError as error:
            compiled = Compiled(None, "", "", "", list(error.diagnostics), (), {})
    return compiled._replace(reads=reads)


def _compiled(rendered: Rendered, project: Project, store: Store) -> Compiled:
    variant, told, target = rendered.variant, [], rendered.job.flags.target_env
    controls, where = variant.controls, variant.where
    path = project.files.find(os.path.join(os.path.dirname(where.path), controls.file))
    if not path:
        raise fault(f"cannot find {controls.file} of '{variant.name}'", where)
    if controls.command:
        result, key, inputs, is_certain = run_command(variant, path, project, store)
        keys = [key]
        code, subject = result.code, f"what {controls.command[0]} wrote"
        if notes := lines_of(result.said):
            message = f"{controls.command[0]} printed this"
            told.append(Diagnostic(message, where, notes=notes, severity="note"))
    else:
        code, subject = project.files.read_bytes(path), display(path)
        inputs, keys, is_certain = {"the module": digest(code)}, [], True

    key = key_of("module", digest(code), target)
    if not (outcome := store.get(key, Outcome)):
        try:
            outcome = outcome_of(code, target)
        except InvalidSpirv as error:
            raise fault(f"{subject} {error}", where) from None
        store.usage.made.add(key)
        store.put(key, outcome)
    interface = json.loads(outcome.interface)
    if any(not each["name"] for each in interface["push_constants"]):
        message = f"{subject} has no names, so its push constants cannot be given by name"
        told.append(Diagnostic(message, where, "compile it without stripping", severity="warning"))
    compiled = Compiled(None, "", "", "", told, (*keys, key), inputs, provisional=not is_certain)
    return with_module(compiled, outcome, rendered)
