"""One GPU, real or imitated, in workers of its own. A driver's crash or hang costs one shader."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from shadergen.diagnostics import BuildError, DeviceError, nearest
from shadergen.model.settings import Settings
from shadergen.registry.internals import digest_of, interface_of, subgroup_size_of
from shadergen.registry.registry import Registry
from shadergen.stats import mesa
from shadergen.stats.drivers import figures
from shadergen.stats.model import (
    FAILED,
    LACKING,
    MEASURED,
    REFUSED,
    ConstantsRefused,
    GpuFacts,
    Measurement,
    Raw,
    Specialization,
)
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.workers.pool import Pool
from shadergen.workers.worker import Worker, WorkerLost

_SHADERS_FOR_A_WORKER = 20
# How the variables start by which a driver can be made to compile otherwise.
_SWITCHES = tuple(
    f"{each}_" for each in "ACO AGX AMD ASAHI FD HK INTEL IR3 MESA NAK NIR NVK RADV TU __GL".split()
)


def _open(*arguments: Any) -> Any:
    """Vulkan is loaded only in the worker, which may have other libraries than this process."""
    from shadergen.stats.probe import Probe

    return Probe(*arguments)


def _ask(probe: Any, question: str, *arguments: Any) -> Any:
    return getattr(probe, question)(*arguments)


class Gpu:
    def __init__(self, name: str, settings: Settings, registry: Registry | None) -> None:
        """Without a name, it is the usual device. Raises DeviceError."""
        self.name, self._settings, self._registry = name, settings, registry
        self._launcher = mesa.launcher_for(name) if name in mesa.CHIPS else None
        self._pool, self._wanted = Pool(), name or os.environ.get("SHADERGEN_DEVICE")
        self._switches = sorted(
            each for each in os.environ.items() if each[0].startswith(_SWITCHES)
        )
        self._add_workers(1)
        try:
            self.facts: GpuFacts = self.ask("facts")
        except (DeviceError, BuildError, WorkerLost) as error:
            self.close()
            raise DeviceError(self._why_not(error)) from None
        self.name = name or self.facts.profile.name
        self.driver = f"{self.facts.driver} {self.facts.version}"

    def _why_not(self, error: Exception) -> str:
        if self._launcher:
            return (
                f"this Mesa cannot imitate {self.name}; `shadergen stats --list` shows which it can"
            )
        meant = nearest(self.name, mesa.CHIPS)
        return (
            f"{error}; did you mean '{meant}'?"
            if meant
            else f"{error}; see `shadergen stats --list`"
        )

    def _add_workers(self, count: int) -> None:
        setup = self._registry, None if self._launcher else self._wanted, self._settings.cache_dir
        while len(self._pool.workers) < count:
            self._pool.workers.append(Worker(_open, *setup, quiet=True, launcher=self._launcher))
            self._pool.workers[-1].start()

    def close(self) -> None:
        self._pool.close()

    def ask(self, question: str, *arguments: Any, worker: Worker | None = None) -> Any:
        """A method of `Probe`."""
        seconds = self._settings.limits.compile_seconds
        return (worker or self._pool.workers[0]).run(_ask, question, *arguments, seconds=seconds)

    def lacks(self, shader: str) -> list[str]:
        assert self._registry
        info = self._registry.shader(shader)
        return self.facts.profile.lacks(interface_of(info), subgroup_size_of(info))

    def require_figures(self) -> None:
        if not self.facts.gives_figures:
            lack = "it lacks VK_KHR_pipeline_executable_properties"
            hint = "name a chip for Mesa to imitate, such as --gpu navi31"
            raise DeviceError(f"{self.facts.profile.name} gives no figures, since {lack}; {hint}")

    def disassemble(self, wanted: Specialization) -> str:
        """Or a comment that says why there is no machine code."""
        self.require_figures()
        if lacking := self.lacks(wanted.shader):
            return f"; it needs {', '.join(lacking)}"
        try:
            forms: dict[str, str] = self.ask("disassembly", wanted.shader, wanted.by_id)
        except (ConstantsRefused, WorkerLost, DeviceError) as error:
            return f"; {error}"
        code = [text for name, text in forms.items() if "assembly" in name.lower()]
        return (code or list(forms.values()) or ["; this driver shows no machine code"])[-1]

    def measure(
        self, wanted: Sequence[Specialization], store: Store, tick: Callable[[int], None]
    ) -> list[Measurement]:
        """The worst first. A shader that needs what the GPU lacks could crash its driver."""
        self.require_figures()
        found, missing = [], dict[str, list[Specialization]]()
        for each in wanted:
            if lacking := self.lacks(each.shader):
                found.append(self._result(each, LACKING, f"it needs {', '.join(lacking)}"))
            elif (raw := store.get(key := self._key(each), Raw)) is not None:
                found.append(self._result(each, MEASURED, raw=raw))
            else:
                missing.setdefault(key, []).append(each)
        tick(len(found))

        def compile_one(worker: Worker, key: str) -> tuple[str, str, Raw]:
            first = missing[key][0]
            try:
                return (
                    MEASURED,
                    "",
                    self.ask("statistics", first.shader, first.by_id, worker=worker),
                )
            except ConstantsRefused as refusal:
                return REFUSED, str(refusal), {}
            except (WorkerLost, DeviceError) as error:
                return FAILED, f"the driver failed ({error})", {}

        self._add_workers(min(self._settings.jobs, 1 + len(missing) // _SHADERS_FOR_A_WORKER))
        for key, (status, problem, raw) in self._pool.map(compile_one, list(missing)):
            if status == MEASURED:
                store.put(key, raw)
            found += [self._result(each, status, problem, raw) for each in missing[key]]
            tick(len(missing[key]))
        return sorted(found, key=lambda each: each.rank)

    def _key(self, wanted: Specialization) -> str:
        """Shaders with the same code can declare different descriptors."""
        assert self._registry
        shader, facts = self._registry.shader(wanted.shader), self.facts
        layout = [(b.set, b.binding, b.type, b.count) for b in shader.bindings]
        code = digest_of(shader), subgroup_size_of(shader), layout, shader.push_constant_size
        gpu = self.name, facts.profile.name, facts.driver, facts.version, facts.build
        return key_of("statistics", code, sorted(wanted.by_id.items()), gpu, self._switches)

    def _result(
        self, wanted: Specialization, status: str, problem: str = "", raw: Raw | None = None
    ) -> Measurement:
        known: dict[str, Any] = figures(self.facts.driver, raw) if raw else {}
        subject = wanted.shader, self.name, self.driver, wanted.constants, wanted.sources
        return Measurement(*subject, status, problem, **known, raw=raw or {})
