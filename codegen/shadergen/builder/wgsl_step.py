"""What compiling is for WGSL: each module is read, and gives its interface or its error."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

from shadergen.builder.results import Results
from shadergen.builder.tools import Compiled, Work
from shadergen.cache import keys
from shadergen.cache.store import Store
from shadergen.diagnostics import Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.model.jobs import Message, Outcome, Staged
from shadergen.model.variants import STAGES
from shadergen.render.renderer import Rendered
from shadergen.wgsl.errors import WgslError
from shadergen.wgsl.reflect import reflect


class WgslStep(Work):
    def __init__(
        self, project: Project, store: Store, force: bool, tick: Callable[[], None]
    ) -> None:
        self._files, self._tick = project.files, tick
        self._results = Results(store, force)
        self._compiled: dict[str, Compiled] = {}

    def add(self, rendered: Rendered) -> None:
        source = rendered.job.source
        inputs = keys.inputs_of(rendered.job, "")
        key = keys.key_of(inputs)
        is_first = key not in self._results.missed
        self._results.request(key, lambda: self._results.settle(key, _read(source.text)))
        outcome = self._results.get(key)
        interface = json.loads(outcome.interface or "{}")
        diagnostics = [self._diagnostic(message, source) for message in outcome.messages]
        if outcome.spirv is not None and not interface["entry_points"]:
            diagnostics.append(_no_entry_point(rendered))
        self._compiled[rendered.variant.name] = Compiled(
            code=outcome.spirv if interface.get("entry_points") else None,
            digest=outcome.digest,
            stage=STAGES.get(interface.pop("stage", ""), ""),
            interface=json.dumps(interface, separators=(",", ":")),
            diagnostics=diagnostics,
            inputs=inputs,
            is_new=is_first and key in self._results.missed,
        )
        self._tick()

    def wait_for(self, names: Sequence[str]) -> dict[str, Compiled]:
        return {name: self._compiled[name] for name in names}

    def _diagnostic(self, message: Message, source: Staged) -> Diagnostic:
        where = self._locate(source, message.line or 1, message.column)
        return Diagnostic(message.text, where, message.hint, severity=message.severity)

    def _locate(self, source: Staged, line: int, column: int) -> Location:
        """With the column, if rendering changed no more than the line's indentation."""
        where = source.locate(line)
        made, written = _line(source.text, line), _line(self._files.read(where.path), where.line)
        if not column or not made.strip() or made.lstrip() != written.lstrip():
            return where
        return where._replace(column=max(column + len(written) - len(made), 0))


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


def _read(text: str) -> Outcome:
    try:
        return Outcome(text.encode("utf-8", "replace"), interface=reflect(text))
    except WgslError as error:
        return Outcome(
            None, (Message("error", error.message, "", error.line, column=error.column),)
        )
