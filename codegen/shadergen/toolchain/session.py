"""A compiler, and the processes of it that a build or a watcher keeps.

A build with nothing to compile imports this too, so all else is imported on first use.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from shadergen.model.jobs import Flags
from shadergen.model.settings import Settings
from shadergen.toolchain.find import Compiler

if TYPE_CHECKING:
    from shadergen.toolchain.optimizer import Optimizer
    from shadergen.toolchain.processes import Processes
    from shadergen.toolchain.warm import WarmCompiler

JOBS_PER_START = 25  # a compiler's start costs about as much as this many shaders
_LEAST_ROOM = 100
_SPARE_COMPILERS = 2  # how many may be idle beyond one for each core


class Session:
    compiler: Compiler

    def __init__(self) -> None:
        self._cores = 0
        self._starts_early = False  # for a build that will likely compile on this machine
        self._processes: Processes | None = None
        self._compilers: list[WarmCompiler] = []  # the idle ones, longest idle first
        self._optimizers: list[Optimizer] = []  # the idle ones
        self._can_wait = True

    def use(self, compiler: Compiler, settings: Settings) -> None:
        """Each build says so first, since its compiler may be another than the last build's."""
        if self._processes and (compiler != self.compiler or not self._processes.folder.is_dir()):
            self.close()
        self.compiler = compiler
        self._cores = settings.jobs
        self._starts_early = not (settings.remote_cache or settings.cluster)

    @property
    def processes(self) -> Processes:
        if self._processes is None:
            from shadergen.toolchain.processes import Processes

            self._processes = Processes()
        return self._processes

    def warm_up(self, expected: Mapping[Flags, int]) -> None:
        """Start compilers for about this many jobs with each set of flags, unless they wait."""
        if not self._starts_early:
            return
        jobs: dict[Flags, int] = {}
        for flags, count in expected.items():
            # A plain build always comes first. Without a library, the compiler optimizes too.
            plain = flags._replace(optimize="none")
            for step in [plain] if self.compiler.optimizer_library else {plain, flags}:
                if count and self.can_wait(step):
                    jobs[step] = jobs.get(step, 0) + count
        self._drop_spent()
        room = self._cores + _SPARE_COMPILERS
        kinds = sorted(jobs, key=jobs.__getitem__, reverse=True)[:room]
        spare = room - len(kinds)  # each kind gets one before any gets more
        for flags in kinds:
            more = min(jobs[flags] // JOBS_PER_START, self._cores - 1, spare)
            spare -= more
            taken = [self.take_compiler(flags) for _ in range(1 + more)]
            self._compilers += filter(None, taken)
        self._drop_surplus()

    def can_wait(self, flags: Flags) -> bool:
        """Whether jobs with these flags can go to a warm compiler."""
        # Debug information holds the file's name, and a wrapper may read its inputs twice.
        usual = os.name == "posix" and self.compiler.is_direct and not flags.debug
        usual = usual and bool(flags.stage)  # without one, the ending of the file's name counts
        return self._can_wait and usual and self.compiler.driver.batches

    def has_idle(self, flags: Flags) -> bool:
        return any(warm.flags == flags for warm in self._compilers)

    def take_compiler(self, flags: Flags) -> WarmCompiler | None:
        """An idle one, or else a new one. The caller ends it or has it kept."""
        from shadergen.toolchain.warm import WarmCompiler

        if not self.can_wait(flags):
            return None
        self._drop_spent()
        for warm in self._compilers:
            if warm.flags == flags:
                self._compilers.remove(warm)
                return warm
        try:
            return WarmCompiler(self.compiler, flags, self.processes)
        except OSError:  # no named pipes there, or a fault that a plain batch will report
            self._can_wait = False
            return None

    def keep_compiler(self, warm: WarmCompiler) -> None:
        self._compilers.append(warm)
        self._drop_surplus()

    def take_optimizer(self) -> Optimizer | None:
        """An idle one, or else a new one. The caller ends it or has it kept."""
        from shadergen.toolchain.optimizer import Optimizer

        while self._optimizers:
            optimizer = self._optimizers.pop()
            if optimizer.is_alive():
                return optimizer
            optimizer.end()
        with suppress(OSError):
            return Optimizer(self.compiler.optimizer_library, self.processes)
        return None

    def keep_optimizer(self, optimizer: Optimizer) -> None:
        self._optimizers.append(optimizer)

    def _drop_spent(self) -> None:
        for warm in list(self._compilers):
            if warm.room < _LEAST_ROOM or not warm.is_alive():
                self._compilers.remove(warm)
                warm.end()

    def _drop_surplus(self) -> None:
        while len(self._compilers) > self._cores + _SPARE_COMPILERS:
            self._compilers.pop(0).end()

    def close(self) -> None:
        """End every process."""
        if self._processes:
            self._processes.kill_all()  # so that they end side by side
            while self._compilers:
                self._compilers.pop().end()
            self._optimizers.clear()
            self._processes.close()
        self._processes, self._can_wait = None, True
