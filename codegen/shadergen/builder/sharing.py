"""A build's dealings with other machines: its share, the remote cache and a cluster.

All three need the keys first, so the workers render twice. In between, other machines supply what
the local cache lacks. Whatever is still missing then, for any reason, is compiled here as always.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from shadergen.builder import shards
from shadergen.builder.expansion import Expansion
from shadergen.builder.tasks import Tasks
from shadergen.builder.tools import Toolset
from shadergen.builder.units import BuiltVariant, PlannedVariant, Task, UnitMaker
from shadergen.cluster.dispatch import Cluster
from shadergen.diagnostics import Diagnostic
from shadergen.inputs.project import Project
from shadergen.model.result import Traffic
from shadergen.storage import digest
from shadergen.store import packs
from shadergen.store.local import Store
from shadergen.store.remote import Addition, LastUse, NewPack, RemoteCache, Wanted, last_use_key
from shadergen.toolchain.compilation import survey

_PACK_SIZE = 64  # shaders; a build that lacks one of them fetches all
_HINT_LENGTH = 8


class Sharing:
    def __init__(self, project: Project, tools: Toolset, store: Store, cleanup: ExitStack) -> None:
        self._project, self._tools, self._store = project, tools, store
        self._settings = settings = project.settings
        self._remote = self._cluster = None
        if tools.first.is_shared and settings.remote_cache:
            self._remote = RemoteCache(settings, tools.first.identity)
            cleanup.callback(self._remote.close)
        if tools.first.compiler and settings.cluster:
            self._cluster = Cluster(settings, tools.first.compiler)
            cleanup.callback(self._cluster.close)
        self._planned: dict[str, PlannedVariant] = {}  # by the shader's name
        self._owners: dict[str, int] = {}  # the shard of each, from 0
        self._own = settings.shard.number - 1 if settings.shard else 0
        self._all: Sequence[Expansion] = ()  # with the variants of other shards
        self._entries: dict[str, dict[str, bytes]] = {}  # for each shader, from other machines
        self.traffic, self.workers = Traffic(), 0
        self.warnings: list[Diagnostic] = []

    def prepare(self, expansions: Sequence[Expansion], tasks: Tasks) -> list[Expansion]:
        """Gives the templates with this machine's variants only."""
        if shard := self._settings.shard:
            self._owners = shards.deal(self._project, expansions, shard.of)
        # A template of which this shard has no part still has its params checked.
        self._all = [
            e if self._narrowed(e).selected else e._replace(selected=[]) for e in expansions
        ]
        for _, planned in tasks.run(UnitMaker.plan, tasks.cut(self._all)):
            self._planned.update({each.name: each for each in planned})
        for each in self._all if shard else ():
            first_owners: dict[object, int] = {}  # variants with one key are compiled once
            for name, keys, flags, _ in self._plans(each):
                self._owners[name] = first_owners.setdefault((keys.live, flags), self._owners[name])
        own = list(map(self._narrowed, self._all))
        if self._remote or self._cluster:
            self._gather(own)
        return own

    def with_entries(self, task: Task) -> Task:
        names = (variant.name for part in task.slices for variant in part.variants)
        fetched = {
            key: entry for name in names for key, entry in self._entries.pop(name, {}).items()
        }
        return task._replace(fetched=fetched)

    def _narrowed(self, expanded: Expansion) -> Expansion:
        own = [each for each in expanded.selected if self._owners.get(each.name, 0) == self._own]
        return expanded._replace(selected=own)

    def _plans(self, expanded: Expansion) -> list[PlannedVariant]:
        return [
            self._planned[each.name] for each in expanded.selected if each.name in self._planned
        ]

    def _gather(self, expansions: Sequence[Expansion]) -> None:
        """What the local cache lacks: first from the remote cache, then from the cluster."""
        entries: dict[str, bytes] = {}
        view = Store(self._store.folder, False, self._store.force, entries)
        templates = {p.name: self._remote_name(e) for e in expansions for p in self._plans(e)}

        def lacking(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
            found = {}
            for plan in map(self._planned.__getitem__, names):
                there, missing = survey(plan.keys, plan.flags, self._tools.first.identity, view)
                self._entries[plan.name] = {key: entries[key] for key in there if key in entries}
                if missing:
                    found[plan.name] = missing
            return found

        missing = lacking(list(templates))
        if self._remote and not self._store.force:
            self._remote.fetch(
                [
                    Wanted(templates[name], _hints(self._planned[name])[: len(keys)], keys)
                    for name, keys in missing.items()
                ]
            )
            entries.update(self._remote.entries)
            missing = lacking(list(missing))
        if self._cluster and missing:
            plans = map(self._planned.__getitem__, missing)
            jobs = {(each.keys.live, each.flags): each.job for each in plans if each.job}
            made = self._cluster.compile(list(jobs.values()), self._tools.smallest_task)
            self._store.usage.made.update(made.keys() - entries.keys())
            self.workers, self.warnings = self._cluster.workers, self._cluster.warnings
            entries.update(made)
            lacking(list(missing))

    def publish(self, built: Sequence[BuiltVariant]) -> None:
        """Store in the remote cache what it lacked. A failure is not shared."""
        if not (remote := self._remote):
            return
        usage, stored = self._store.usage, 0
        results = {each.name: each.compiled.keys for each in built if each.compiled}
        if self._store.writable and not self._settings.remote_read_only:
            additions = (self._addition(each, results, remote) for each in self._all)
            stored = remote.add([a for a in additions if any(pack.data for pack in a.packs)])
        fetched = sum(
            usage.made.isdisjoint(keys) and not usage.fetched.isdisjoint(keys)
            for keys in results.values()
        )
        self.traffic, warning = Traffic(fetched, stored), remote.warning()
        self.warnings = [warning, *self.warnings] if warning else self.warnings
        if usage.made or fetched or stored:
            use = LastUse(fetched, stored, warning and warning.message)
            self._store.put(last_use_key(self._settings), use)

    def _addition(
        self, expanded: Expansion, results: Mapping[str, Sequence[str]], remote: RemoteCache
    ) -> Addition:
        """Each shard lists the packs of all, so it does not matter which writes the index last."""
        template, listed = self._remote_name(expanded), []
        by_owner: dict[int, list[PlannedVariant]] = {}
        for plan in self._plans(expanded):
            by_owner.setdefault(self._owners.get(plan.name, 0), []).append(plan)
        for owner, plans in by_owner.items():
            for part in (plans[at : at + _PACK_SIZE] for at in range(0, len(plans), _PACK_SIZE)):
                name = digest(repr([(each.keys.exact, each.flags) for each in part]))
                pack = NewPack(name, sorted({hint for each in part for hint in _hints(each)}))
                found = [results[each.name] for each in part if each.name in results]
                keys = {key for each in found for key in each}
                if owner != self._own:
                    listed.append(pack)
                elif self._is_wanted(keys, template, remote):
                    entries = {key: data for key in keys if (data := self._store.entry(key))}
                    if count := sum(each[0] in entries for each in found):
                        listed.append(pack._replace(shaders=count, data=packs.encode(entries)))
        return Addition(template, listed, None if self._settings.only else len(expanded.selected))

    def _is_wanted(self, keys: set[str], template: str, remote: RemoteCache) -> bool:
        """A shard also offers what its local cache had: the final build may not have that."""
        if not keys.isdisjoint(self._store.usage.made):
            return True
        if template in remote.damaged:  # stored anew, it gets ahead of the damaged pack
            return True
        return bool(self._settings.shard) and not keys <= remote.entries.keys()

    def _remote_name(self, expanded: Expansion) -> str:
        template = expanded.source.template  # the sources of compiler calls may share a name
        is_called = expanded.source in self._project.called
        return self._project.search.label(template.path) if is_called else template.name


def _hints(plan: PlannedVariant) -> list[str]:
    """For a pack with the shader's final code, and for one with its plain code."""
    levels = (plan.flags.optimize, "none")
    return [digest(f"{plan.keys.live} {level}")[:_HINT_LENGTH] for level in levels]
