"""What outlasts one build. Under `--watch` it serves many."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from shadergen.toolchain.session import Session

if TYPE_CHECKING:
    from shadergen.cache.record import Record


class Carryover:
    def __init__(self) -> None:
        self.session = Session()
        self.records: dict[Path, Record] = {}  # by output folder; it spares reading the cache's
        self.chores: list[Callable[[], object]] = []  # what need not be done before the result

    def do_chores(self) -> None:
        while self.chores:
            self.chores.pop(0)()

    def close(self) -> None:
        self.session.close()
        self.do_chores()
