"""One compiler process, and what became of each of its inputs."""

from __future__ import annotations

import os
import signal
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import Code, fault
from shadergen.model.jobs import Job, Message, Outcome
from shadergen.spirv.module import is_whole
from shadergen.storage import read_or_none
from shadergen.toolchain.drivers.driver import output_name
from shadergen.toolchain.find import Compiler
from shadergen.toolchain.processes import Processes, remove_file

_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


class Task(NamedTuple):
    key: str
    job: Job
    cost: int


class Order(NamedTuple):
    """Tasks with the same flags, for one process."""

    tasks: list[Task]
    separated: bool = False


def read_output(folder: Path, source_name: str) -> bytes | None:
    spirv = read_or_none(f"{folder}/{output_name(source_name)}")
    return spirv if spirv and is_whole(spirv) else None


class Batch:
    def __init__(
        self, order: Order, compiler: Compiler, folder: Path, processes: Processes, seconds: int
    ) -> None:
        self.remaining = deque(order.tasks)
        self.again: list[Order] = []  # what must run once more before anything can be said of it
        self.breakdown = False  # the compiler itself failed on a single shader
        self.over = False
        self._separated = order.separated
        self.alone = len(order.tasks) == 1
        self._name = os.path.basename(compiler.path)
        self._driver = driver = compiler.driver
        self._folder = folder
        self._processes = processes
        self._seconds = seconds
        self._log = folder / f"{order.tasks[0].key}.log"
        self._progress = (0, 0)
        self._deadline = time.monotonic() + seconds
        names = [task.job.source.name for task in order.tasks]
        inputs = driver.separate(names) if order.separated else names
        command = [compiler.path, *driver.arguments(order.tasks[0].job.flags, inputs)]
        try:
            self._process = processes.start(command, folder, self._log, driver.speaks_on_stdout)
        except OSError as error:
            raise fault(f"cannot run {compiler.path}: {error.strerror}") from None

    def end(self) -> None:
        self._processes.end(self._process)

    def collect(self) -> Iterator[tuple[Task, Outcome]]:
        """The results that are certain by now."""
        status = self._process.poll()
        # A compiler works in order, so a file is complete once the next one's output has begun.
        while len(self.remaining) > 1 and os.path.exists(self._output(self.remaining[1])):
            if os.path.getsize(self._log) or not (spirv := self._read(self.remaining[0])):
                break
            self._deadline = time.monotonic() + self._seconds
            task = self.remaining.popleft()
            # Removing a file is cheap only until it has reached the disk.
            remove_file(self._folder, task.job.source.name)
            remove_file(self._folder, output_name(task.job.source.name))
            yield task, Outcome(spirv)
        if status is not None or self._stalled():
            self.over = True
            self.end()
            yield from self._conclude(status, self._log.read_text("utf-8", "replace"))

    def _stalled(self) -> bool:
        if time.monotonic() < self._deadline:
            return False
        written = sum(os.path.exists(self._output(task)) for task in self.remaining)
        before, self._progress = self._progress, (written, min(os.path.getsize(self._log), 1 << 20))
        self._deadline = time.monotonic() + self._seconds
        return self.alone or before == self._progress

    def _output(self, task: Task) -> str:
        return os.path.join(self._folder, output_name(task.job.source.name))

    def _read(self, task: Task) -> bytes | None:
        return read_output(self._folder, task.job.source.name)

    def _conclude(self, status: int | None, log: str) -> Iterator[tuple[Task, Outcome]]:
        tasks, unclear = list(self.remaining), []
        if status and self._driver.refuses_target(log):
            text = f"{self._name} does not know the target {tasks[0].job.flags.target_env}"
            hint = "use --compiler pinned, or a lower --target-env or VK_VERSION"
            refusal = Message("error", text, code=Code.SHARED, hint=hint)
            yield from ((task, Outcome(None, (refusal,))) for task in tasks)
            return
        if self.alone:
            yield tasks[0], self._verdict(tasks[0], status, log)
            return
        logs = self._driver.split_log(log) if self._separated else []
        for index, task in enumerate(tasks):
            spirv = self._read(task)
            named = (file.name in log for file in (task.job.source, *task.job.headers))
            messages = (
                self._driver.read_messages(logs[index], task.job) if index < len(logs) else ()
            )
            if index < len(logs) and (spirv or any(m.severity == "error" for m in messages)):
                yield task, Outcome(spirv, messages)
            elif spirv and not any(named) and (status == 0 or index < len(tasks) - 1):
                yield task, Outcome(spirv)
            else:
                unclear.append(task)
        for task in unclear:
            Path(self._output(task)).unlink(missing_ok=True)
        if status in (0, 1) and log and not self._separated and len(unclear) > 1:
            self.again = [Order(unclear, separated=True)]
        else:
            # The first is the likely culprit. Halving the rest finds it if a wrapper hides that.
            middle = len(unclear) // 2 + 1
            parts = (unclear[:1], unclear[1:middle], unclear[middle:])
            self.again = [Order(part) for part in parts if part]

    def _verdict(self, task: Task, status: int | None, log: str) -> Outcome:
        messages = self._driver.read_messages(log, task.job)
        if status == 0 and (spirv := self._read(task)):
            return Outcome(spirv, messages)
        if status in (1, 2) and any(message.severity == "error" for message in messages):
            return Outcome(None, messages)
        number = status and (-status if status < 0 else status - 128)  # a shell adds 128
        if status is None:
            what = f"did not finish within {self._seconds} s, the limit `compile_seconds`"
        elif number in set(signal.Signals):
            verb = "crashed" if number in _CRASHES else "was killed"
            what = f"{verb} ({signal.Signals(number or 0).name})"
        else:
            what = f"exited with status {status} and wrote no valid SPIR-V"
        self.breakdown = not (number in _CRASHES and task.job.flags.optimize != "none")
        notes = tuple(message._replace(severity="note") for message in messages[:5])
        return Outcome(
            None, (Message("error", f"{self._name} {what}"), *notes), interrupted=self.breakdown
        )
