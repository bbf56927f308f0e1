"""What is wrong with a WGSL text, and where."""

from __future__ import annotations


class WgslError(Exception):
    """Lines and columns start at 1. Only a line feed ends a line, and columns count characters."""

    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(message, line, column)
        self.message, self.line, self.column = message, line, column

    def __str__(self) -> str:
        return f"{self.line}:{self.column}: {self.message}"


class Fault(Exception):
    """An error inside this package, which knows places as offsets into the text."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message, offset)
        self.message, self.offset = message, offset

    def located(self, source: str) -> WgslError:
        line = source.count("\n", 0, self.offset) + 1
        return WgslError(self.message, line, self.offset - source.rfind("\n", 0, self.offset))
