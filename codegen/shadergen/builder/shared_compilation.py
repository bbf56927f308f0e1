"""A compilation that has a remote cache, a cluster, or both."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shadergen.builder.compilation import Compilation
from shadergen.builder.results import Results
from shadergen.builder.tools import Beyond
from shadergen.cache import keys
from shadergen.cache.store import Store
from shadergen.cluster.pool import ClusterPool
from shadergen.inputs.project import Project
from shadergen.model.result import Traffic
from shadergen.remote.cache import Pack, RemoteCache
from shadergen.remote.connection import Connection
from shadergen.remote.last_use import save_last_use
from shadergen.render.renderer import Rendered
from shadergen.storage import digest
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.pool import Pool

_PACK_SIZE = 64  # shaders; a build that lacks one of them fetches all


class SharedCompilation(Compilation):
    def __init__(
        self,
        project: Project,
        compiler: Compiler,
        local: Pool,
        store: Store,
        force: bool,
        tick: Callable[[], None],
        connection: Connection | None,
    ) -> None:
        settings = project.settings
        self._settings, self._search, self._store = settings, project.search, store
        self._called = {source.template for source in project.called}
        self._cluster = ClusterPool(local, compiler, settings) if settings.cluster else None
        self._remote = RemoteCache(connection, compiler.identity) if connection else None
        results = Results(store, force, self._remote)
        super().__init__(project, compiler, self._cluster or local, results, tick)

    def add(self, rendered: Rendered) -> None:
        super().add(rendered)
        if self._remote:
            self._remote.connection.poll()

    def _remote_name(self, rendered: Rendered) -> str:
        template = rendered.variant.template  # the sources of compiler calls may share a name
        return self._search.label(template.path) if template in self._called else template.name

    def _run(self, until: Callable[[], bool]) -> None:
        if not self._remote:
            self._pool.drain(until)
            return
        connection = self._remote.connection

        def step() -> bool:
            connection.poll()
            return until()

        # An answer of the remote may give the pool work, so the pool goes first each time.
        while not step():
            self._pool.drain(until=step)
            if until() or not connection.wait():
                break
        self._pool.drain(until)

    def publish(self, parts: Sequence[Sequence[Rendered]]) -> None:
        may_write = self._store.writable and not self._settings.remote_read_only
        if not (self._remote and may_write and any(parts)):
            return
        template = self._remote_name(parts[0][0])
        own, others = [], []
        for part in parts:
            for start in range(0, len(part), _PACK_SIZE):
                shaders = part[start : start + _PACK_SIZE]
                if shaders[0].variant.name not in self._rendered:
                    others.append(self._pack_of_another(shaders))
                elif self._is_wanted(pack := self._pack(shaders), template, self._remote):
                    own.append(pack)
        # Each shard lists the packs of all, so it does not matter which writes the index last.
        if own:
            size = None if self._settings.only else sum(map(len, parts))
            self._remote.put(template, own + others, size)

    def _is_wanted(self, pack: Pack, template: str, remote: RemoteCache) -> bool:
        """A shard also offers what its local cache had: the final build may not have that."""
        if not self._results.missed.isdisjoint(pack.keys):
            return True
        if remote.had_damage(template):  # stored anew, it gets ahead of the damaged pack
            return True
        is_there = remote.has(pack) or self._results.fetched.issuperset(pack.keys)
        return bool(self._settings.shard) and not is_there

    def _pack(self, shaders: Sequence[Rendered]) -> Pack:
        """A failure is not shared."""
        pairs = [self._keys_of(each.variant.name) for each in shaders]
        results = {key: self._results.get(key) for pair in pairs for key in pair}
        good = {key: outcome for key, outcome in results.items() if outcome.spirv}
        name = _pack_name(shaders, [plain for plain, _ in pairs])
        return Pack(name, sum(plain in good for plain, _ in pairs), list(good), good)

    def _pack_of_another(self, shaders: Sequence[Rendered]) -> Pack:
        """The keys of optimized code are not known here. That code comes along with the plain."""
        plain_keys = [keys.plain_key(each.job, self._compiler.identity) for each in shaders]
        return Pack(_pack_name(shaders, plain_keys), len(shaders), plain_keys, {})

    def finish(self) -> Beyond:
        beyond = Beyond()
        if self._cluster:
            beyond = Beyond(workers=len(self._cluster.used), diagnostics=self._cluster.warnings())
        if not self._remote:
            return beyond
        self._remote.connection.finish()
        missed, fetched = self._results.missed, self._results.fetched
        pairs = map(self._keys_of, self._finished)
        count = sum(missed.isdisjoint(pair) and not fetched.isdisjoint(pair) for pair in pairs)
        traffic, warning = Traffic(count, self._remote.stored), self._remote.warning()
        if self._store.writable and (missed or fetched or traffic.stored):
            save_last_use(self._settings, traffic, warning)
        found = [warning] if warning else []
        return beyond._replace(remote=traffic, diagnostics=[*found, *beyond.diagnostics])


def _pack_name(shaders: Sequence[Rendered], plain_keys: Sequence[str]) -> str:
    return digest(" ".join([*plain_keys, *(each.job.flags.optimize for each in shaders)]))
