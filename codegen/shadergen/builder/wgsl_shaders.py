"""What compiling is for WGSL: each module is read, and gives its interface or its error."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from shadergen.builder.tools import Compiled
from shadergen.builder.validation import validated
from shadergen.diagnostics import BuildError, Diagnostic, Location
from shadergen.inputs.files import Files
from shadergen.inputs.project import Project
from shadergen.model import stage_io
from shadergen.model.jobs import Outcome, Staged
from shadergen.model.variants import STAGES
from shadergen.registry.interface import Variable
from shadergen.render.renderer import Rendered
from shadergen.storage import digest
from shadergen.store import keys
from shadergen.store.local import Store
from shadergen.toolchain.validators.find import Validator


def read_all(
    project: Project, validators: Sequence[Validator], store: Store, shaders: Sequence[Rendered]
) -> list[Compiled]:
    results = [_read(each, project.files, store) for each in shaders]
    if project.settings.validate != "off":
        good = {at: (shaders[at].job.source, each) for at, each in enumerate(results) if each.code}
        judged = validated(list(good.values()), validators, project.settings, store)
        for at, compiled in zip(good, judged, strict=True):
            results[at] = compiled
    return results


def _read(rendered: Rendered, files: Files, store: Store) -> Compiled:
    source, key = rendered.job.source, keys.job_keys(rendered.job, "").exact
    result = Compiled(None, "", "", "", [], (key,), keys.inputs_of(rendered.job, ""))
    outcome = store.get(key, Outcome)
    if outcome is None:
        from shadergen.wgsl.reflect import reflect

        store.usage.made.add(key)
        code = source.text.encode("utf-8", "replace")
        try:
            outcome = Outcome(code, interface=reflect(source.text), digest=digest(code))
        except BuildError as error:
            return result._replace(diagnostics=[_located(error.diagnostics[0], source, files)])
        store.put(key, outcome)
    interface = json.loads(outcome.interface)
    if not interface["entry_points"]:
        return result._replace(diagnostics=[_no_entry_point(rendered)])
    ends = [[Variable(**v) for v in each] for each in interface.pop("passed", [[], []])]
    problems = (
        stage_io.describe("the fragment stage", read, "the vertex stage", given)
        for read, given in stage_io.mismatches(ends[0], ends[1], same_types=True)
    )
    where = Location(rendered.variant.template.path, 1)
    return result._replace(
        diagnostics=[Diagnostic(each, where, severity="warning") for each in problems],
        code=outcome.code,
        digest=outcome.digest,
        stage=STAGES.get(interface.pop("stage", ""), ""),
        interface=json.dumps(interface, separators=(",", ":")),
    )


def _located(found: Diagnostic, source: Staged, files: Files) -> Diagnostic:
    """With the column, if rendering changed no more than the line's indentation."""
    _, line, column = found.where or Location("", 1)
    where = source.locate(line)
    made, written = _line(source.text, line), _line(files.read(where.path), where.line)
    if column and made.strip() and made.lstrip() == written.lstrip():
        where = where._replace(column=max(column + len(written) - len(made), 0))
    return found._replace(where=where)


def _no_entry_point(rendered: Rendered) -> Diagnostic:
    """Without params or a `main`, it is likely a header that nothing includes yet."""
    meant = rendered.variant.has_params or re.search(r"\bfn\s+main\b", rendered.source)
    return Diagnostic(
        "this has no entry point, so it gives no shader",
        Location(rendered.variant.template.path, 1),
        "mark a function with @compute, @vertex or @fragment; end a header's name with .wgslh",
        severity="error" if meant else "warning",
    )


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number])
