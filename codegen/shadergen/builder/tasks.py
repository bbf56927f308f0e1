"""Cuts the stale templates into tasks for the workers, and joins what comes back into units."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from shadergen.builder import findings
from shadergen.builder.expansion import Expansion, encode_names
from shadergen.builder.tools import Toolset
from shadergen.builder.units import BuiltSlice, BuiltVariant, Slice, Task, UnitMaker, summarize
from shadergen.diagnostics import Code, Location, fault
from shadergen.inputs.project import Project
from shadergen.model.units import FINDINGS, VARIANTS, Reads, ShaderCode, Unit, pack_sections
from shadergen.model.values import is_plain
from shadergen.store.local import Store
from shadergen.workers.pool import Pool
from shadergen.workers.worker import Worker, WorkerLost

R = TypeVar("R")

_TASKS_PER_WORKER = 8  # more even out the end, and fewer cost less
_LARGEST_TASK = 48  # unless the tools ask for more
_SHADERS_PER_WORKER = 12  # another worker is worth its start for so many


class Tasks:
    def __init__(self, project: Project, tools: Toolset, store: Store, pool: Pool) -> None:
        self._project, self._tools, self._store, self._pool = project, tools, store, pool

    def cut(
        self, expansions: Sequence[Expansion], in_output: Mapping[str, ShaderCode] = {}
    ) -> list[Task]:
        """Small templates share a task, and a large one is sliced. The largest go first."""
        total = sum(len(each.selected) for each in expansions)
        if not total:
            return []
        workers = max(min(self._project.settings.jobs, total // _SHADERS_PER_WORKER), 1)
        self._pool.start(workers, self._tools.identity, self._tools.warm_up)
        share = math.ceil(total / min(len(self._pool.workers), self._project.settings.jobs))
        size = min(share // _TASKS_PER_WORKER, _LARGEST_TASK)
        size = min(max(size, self._tools.smallest_task), share)
        tasks, room = [], 0
        for number, each in sorted(enumerate(expansions), key=lambda it: -len(it[1].selected)):
            for start in range(0, len(each.selected), size):
                variants = each.selected[start : start + size]
                known = {v.name: in_output[v.name] for v in variants if v.name in in_output}
                if room <= 0:
                    tasks.append(Task([]))
                    room = size
                tasks[-1].slices.append(Slice(number, variants, len(each.selected) <= size, known))
                room -= len(variants)
        return tasks

    def run(
        self, method: Callable[[UnitMaker, Task], R], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, R]]:
        """Each task with its result, as they finish."""
        store = Store(self._store.folder, self._store.writable, self._store.force)
        about = (self._project, self._tools, store)
        if not is_plain(self._project.settings.defines):  # a caller's functions cannot travel
            maker = UnitMaker(*about, in_process=False)
            return ((task, method(maker, task)) for task in tasks)
        pickled = pickle.dumps(about) if tasks else b""

        def run(worker: Worker, task: Task) -> R:
            try:
                return worker.run(method, task)
            except WorkerLost:  # the compiler's program fails for one shader, and says why
                worker.set_up(_maker, pickled, False)
            try:
                return worker.run(method, task)
            except WorkerLost as lost:
                where = Location(task.slices[0].variants[0].template.path)
                raise fault(f"a worker could not build this template: {lost}", where) from None

        for worker in self._pool.workers:
            worker.set_up(_maker, pickled, True)
        return self._pool.map(run, tasks)

    def make(
        self, expansions: Sequence[Expansion], tasks: Sequence[Task], tick: Callable[[int], None]
    ) -> tuple[list[Unit], list[BuiltVariant]]:
        """A unit for each template, and what became of all their variants."""
        drafts: list[list[BuiltSlice]] = [[] for _ in expansions]
        made: dict[int, tuple[Unit, list[BuiltVariant]]] = {}
        left = [len(each.selected) for each in expansions]
        for task, (results, usage) in self.run(UnitMaker.build, tasks):
            self._store.usage.add(usage)
            for part, draft in zip(task.slices, results, strict=True):
                tick(len(part.variants))
                drafts[part.number].append(draft)
                left[part.number] -= len(part.variants)
                if not left[part.number]:
                    made[part.number] = self._join(expansions[part.number], drafts[part.number])
        joined = [made.get(at) or self._join(each, []) for at, each in enumerate(expansions)]
        return [unit for unit, _ in joined], [each for _, built in joined for each in built]

    def _join(
        self, expanded: Expansion, drafts: Sequence[BuiltSlice]
    ) -> tuple[Unit, list[BuiltVariant]]:
        by_name = {each.name: each for draft in drafts for each in draft.built}
        built: list[BuiltVariant] = []
        for variant in expanded.selected:
            built.append(by_name.get(variant.name) or BuiltVariant(variant.name, []))
            if any(each.code == Code.LIMIT for each in built[-1].diagnostics):
                break
        surface, places, sections = (drafts and drafts[0].summary) or summarize(
            self._project, built
        )
        more = {VARIANTS: encode_names(expanded)}
        if any(each.diagnostics for each in built):
            found = {each.name: each.diagnostics for each in built}
            more[FINDINGS] = findings.encode_findings(expanded.selected, found)
        reads = Reads.empty()
        for draft in drafts:
            reads.include(draft.reads)
        bare_headers = self._bare_headers(expanded, built, reads)
        reads.include(expanded.reads)
        # A file that the workers read for themselves may have been saved in between.
        is_steady = all([self._project.files.unchanged(draft.reads) for draft in drafts])  # noqa: C419
        unit = Unit(
            source=expanded.source,
            reads=reads,
            declared=expanded.declared,
            where=expanded.where,
            codes=sorted(each.code for each in built if each.code),
            surface=surface,
            places=places,
            diagnostics=list(expanded.report),
            sections={**sections, **pack_sections(more)},
            bare_headers=bare_headers,
            provisional=not is_steady or any(e.compiled and e.compiled.provisional for e in built),
        )
        return unit, built

    def _bare_headers(
        self, expanded: Expansion, built: Sequence[BuiltVariant], reads: Reads
    ) -> dict[str, str]:
        """A plain source's headers reach only the compiler, and no output shows their text."""
        is_live = all(e.compiled and e.compiled.is_live and not e.diagnostics for e in built)
        if not (expanded.source.template.plain and is_live):
            return {}
        shown = {*expanded.reads.digests, str(self._project.settings.prelude)}
        digests = {path: self._project.code_digest(path) for path in reads.digests.keys() - shown}
        return {path: known for path, known in sorted(digests.items()) if known}


def _maker(pickled: bytes, in_process: bool) -> UnitMaker:
    project, tools, store = pickle.loads(pickled)
    return UnitMaker(project, tools, store, in_process)
