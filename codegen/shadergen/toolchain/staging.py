"""One build's sources and headers in the scratch folder."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path

from shadergen.model.jobs import Flags, Job
from shadergen.toolchain.drivers.driver import Driver
from shadergen.toolchain.processes import Processes, remove_file, write_file


def encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


class Staging:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._headers: set[str] = set()
        self._folders: dict[Flags, Path] = {}

    def add_headers(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            for header in job.headers:
                if header.name not in self._headers:
                    self._headers.add(header.name)
                    write_file(self._processes.folder, header.name, encode(header.text))

    def add_sources(self, jobs: list[Job], driver: Driver) -> Path:
        """The jobs have the same flags. Gives their folder."""
        flags = jobs[0].flags
        if flags not in self._folders:
            self._folders[flags] = self._processes.new_folder()
        for job in jobs:
            write_file(self._folders[flags], job.source.name, encode(driver.source_text(job)))
        return self._folders[flags]

    def clear(self) -> None:
        """The next build of the session must find nothing of this one."""
        for name in self._headers:
            remove_file(self._processes.folder, name)
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)
