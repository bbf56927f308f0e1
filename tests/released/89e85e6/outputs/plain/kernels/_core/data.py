"""Reads the registry's data file, with as little work at import as will do."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class DataFile:
    """Sliced like bytes. It stays open, so a rebuild that replaces the file does not affect it."""

    _file = None

    def __init__(self, path: str) -> None:
        self._file = open(path, "rb")  # noqa: SIM115
        self._status = self._stat()
        self.first_line = self._file.readline()

    def _stat(self) -> tuple[int, int]:
        assert self._file
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def __len__(self) -> int:
        return self._status[0]

    def __getitem__(self, part: slice) -> bytes:
        assert self._file
        if self._stat() != self._status:
            raise ImportError(f"{self._file.name} was overwritten after the registry was imported")
        return os.pread(self._file.fileno(), part.stop - part.start, part.start)

    def __del__(self) -> None:
        if self._file:
            self._file.close()


def open_data(path: str, loader: Any) -> DataFile | bytes:
    """All at once inside a zip file, and on Windows, where an open file cannot be replaced."""
    if hasattr(os, "pread") and os.path.isfile(path):
        return DataFile(path)
    data: bytes = loader.get_data(path)
    return data
