"""A batch in a warm compiler. It settles only clean results, and leaves the rest to plain ones."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Iterator

from shadergen.model.jobs import Outcome
from shadergen.toolchain.batch import Order, Task, read_output
from shadergen.toolchain.drivers.driver import Driver, output_name
from shadergen.toolchain.processes import remove_file
from shadergen.toolchain.staging import encode
from shadergen.toolchain.warm import WarmCompiler


class WarmBatch:
    def __init__(self, tasks: list[Task], warm: WarmCompiler, driver: Driver, seconds: int) -> None:
        self.warm = warm
        self.remaining = deque(tasks)
        self.again: list[Order] = []
        self.over = False
        self.reusable = False  # the process came through, and waits for more
        self._driver = driver
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._slots: dict[str, str] = {}  # a task's key → its name, once they are handed over
        self._unclear: list[Task] = []
        self._hand_over()

    def _hand_over(self) -> None:
        if self.warm.is_at_gate():
            sources = [encode(self._driver.source_text(task.job)) for task in self.remaining]
            keys = [task.key for task in self.remaining]
            self._slots = dict(zip(keys, self.warm.feed(sources), strict=True))

    def collect(self) -> Iterator[tuple[Task, Outcome]]:
        """The results that are certain by now."""
        if not self._slots:
            self._hand_over()
        elif self.warm.is_at_gate():
            self.reusable = True
            yield from self._conclude()
            return
        else:
            # A file is complete once the next one's output has begun.
            while len(self.remaining) > 1 and self._has_output(self.remaining[1]):
                if self.warm.has_spoken():
                    break
                self._deadline = time.monotonic() + self._seconds
                yield from self._settle(self.remaining.popleft(), suspect=False)
        if not self.warm.is_alive() or time.monotonic() > self._deadline:
            self.over = True
            self.again = [Order([*self._unclear, *self.remaining])]

    def _has_output(self, task: Task) -> bool:
        return os.path.exists(f"{self.warm.folder}/{output_name(self._slots[task.key])}")

    def _conclude(self) -> Iterator[tuple[Task, Outcome]]:
        speakers = {line.partition(":")[0] for line in self.warm.take_log().splitlines()}
        # A message about anything but a slot, such as a header, may belong to any task.
        all_suspect = not speakers <= set(self._slots.values())
        while self.remaining:
            task = self.remaining.popleft()
            yield from self._settle(task, all_suspect or self._slots[task.key] in speakers)
        self.over = True
        if self._unclear:
            self.again = [Order(self._unclear, separated=len(self._unclear) > 1)]

    def _settle(self, task: Task, suspect: bool) -> Iterator[tuple[Task, Outcome]]:
        folder, name = self.warm.folder, self._slots[task.key]
        spirv = read_output(folder, name)
        # Removing a file is cheap only until it has reached the disk.
        remove_file(folder, name)
        remove_file(folder, output_name(name))
        if suspect or not spirv or name.encode() in spirv:  # __FILE__ puts the name there
            self._unclear.append(task)
        else:
            yield task, Outcome(spirv)
