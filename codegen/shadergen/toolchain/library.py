"""The compiler's own libraries in a worker, where they give the program's bytes.

They spare the program's start, which takes as long as 25 shaders. If one crashes or hangs, it takes
the worker with it, and the build gives that task to the program.
"""

from __future__ import annotations

import ctypes
import faulthandler
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from shadergen.model.jobs import Flags, Job, Outcome
from shadergen.toolchain.find import LIBRARY, Compiler
from shadergen.toolchain.optimizer import Optimizer
from shadergen.toolchain.probe import job_of, probe_job
from shadergen.toolchain.shaderc import Shaderc

T = TypeVar("T")


class CompilerLibrary:
    def __init__(self, compiler: Compiler) -> None:
        self._driver = compiler.driver
        self.shaderc = Shaderc(compiler.library)
        path = compiler.optimizer_library
        self._optimizer = Optimizer(path) if path else None
        self._agrees: dict[Flags, bool] = {}

    def takes(self, flags: Flags) -> bool:
        return self.shaderc.takes(flags)

    def compile(self, job: Job, seconds: int) -> Outcome:
        with _ending_the_process_after(seconds):
            code, log = self.shaderc.compile(job)
        return Outcome(code, self._driver.read_messages(log, job))

    def optimize(self, job: Job, plain: bytes, seconds: int) -> Outcome:
        """Where the optimizer alone differs or fails, the source is compiled again."""
        with _ending_the_process_after(seconds):
            code = self.optimizer_alone(plain, job.flags)
        return Outcome(code) if code else self.compile(job, seconds)

    def optimizer_alone(self, plain: bytes, flags: Flags) -> bytes | None:
        """None if it fails, or does not give the compiler's bytes for a probe."""
        job, optimizer = probe_job(flags), self._optimizer
        if optimizer and job.flags not in self._agrees:
            probe = self.shaderc.compile(job.unoptimized())[0]
            optimized = probe and optimizer.run(probe, job.flags)
            self._agrees[job.flags] = bool(optimized) and optimized == self.shaderc.compile(job)[0]
        return optimizer.run(plain, flags) if optimizer and self._agrees[job.flags] else None


@cache
def load(compiler: Compiler) -> CompilerLibrary | None:
    return opened(CompilerLibrary, compiler) if compiler.library else None


def opened(kind: Callable[[Compiler], T], compiler: Compiler) -> T | None:
    """None if the compiler's libraries cannot be had in this process."""
    _prefer_jemalloc(os.path.dirname(compiler.library or compiler.parts[-1]))
    try:
        library = kind(compiler)
    except (OSError, AttributeError):
        return None
    # A process that has another glslang or SPIRV-Tools already would go on with that one.
    loaded = {path for path in _loaded_files() if LIBRARY.match(os.path.basename(path))}
    return library if loaded <= set(compiler.parts) else None


def warm_up(compiler: Compiler) -> threading.Thread | None:
    """The first shader builds glslang's tables of built-in names, which is the slow start.

    That needs no Python, so a thread does it while the worker imports and renders.
    """
    if not (library := load(compiler)):
        return None
    job = job_of("#version 450\nvoid main() {}\n", Flags("comp", "vulkan1.1"))
    starting = threading.Thread(target=library.shaderc.compile, args=[job], daemon=True)
    starting.start()
    return starting


def _prefer_jemalloc(folder: str) -> None:
    """Its `new` and `delete` take a fifth off the optimizer. All C++ code must use the same."""
    if not any("c++" in os.path.basename(path) for path in _loaded_files()):
        with suppress(OSError):
            ctypes.CDLL(os.path.join(folder, "libjemalloc.so.2"), ctypes.RTLD_GLOBAL)


def _loaded_files() -> set[str]:
    with suppress(OSError), open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line.rstrip("\n").split(maxsplit=5)[-1] for line in maps}
    return set()


@contextmanager
def _ending_the_process_after(seconds: int) -> Iterator[None]:
    faulthandler.dump_traceback_later(min(seconds, 10**6), exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
