"""What shadergen tells its user: locations, messages, suggestions, and errors."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_MAX_LINE = 240
_MOST_SUGGESTIONS = 20


def display(path: str | os.PathLike[str]) -> str:
    """A path as the user would type it: relative if it lies below the working folder."""
    return os.fspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def without_credentials(text: str) -> str:
    """In each line, hides what may be a URL's user, password or query."""
    if "://" not in text:
        return text
    text = re.sub(r"(?<=://)(?:.*\?.*@.*|.*(?=@))", "***", text)
    return re.sub(r"(://.*?\?).*", r"\1***", text)


class Location(NamedTuple):
    """A place in a user's file. Lines and columns count from 1; 0 means unknown."""

    path: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join([display(self.path), *(str(n) for n in (self.line, self.column) if n)])


class Code:
    """The kinds of diagnostic that some part of the build treats in a way of its own."""

    LIMIT = "limit"  # one of [limits] was reached
    UNKNOWN_NAME = "unknown-name"
    UNKNOWN_EXTENSION = "unknown-extension"
    TARGET_TOO_LOW = "target-too-low"
    STRAY_DOLLAR = "stray-dollar"
    SHARED = "shared"  # one fault of the compiler or the settings, whichever shader shows it


class Diagnostic(NamedTuple):
    message: str
    where: Location | None = None
    hint: str = ""
    notes: tuple[str, ...] = ()
    severity: str = "error"
    source: str = ""
    code: str = ""

    def __str__(self) -> str:
        lines = [f"{self.where or 'shadergen'}: {self.severity}: {self.message}"]
        if self.source.strip():
            lines.append(f"    {self.source[:_MAX_LINE]}".replace("\t", " "))
            if self.where and 0 < self.where.column <= _MAX_LINE:
                lines.append(" " * (3 + self.where.column) + "^")
        lines += [f"  note: {note}" for note in self.notes]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(map(_printable, lines))

    def quoting(self, text: str) -> "Diagnostic":
        """With the source line, given the text of the file."""
        lines = text.split("\n")
        if self.where is None or self.source or not 0 < self.where.line <= len(lines):
            return self
        return self._replace(source=lines[self.where.line - 1][: _MAX_LINE + 1])

    def to_json(self) -> dict[str, Any]:
        path, line, column = self.where or (None, 0, 0)
        return {
            "severity": self.severity,
            "message": self.message,
            "path": path and display(path),
            "line": line or None,
            "column": column or None,
            "source": self.source,
            "notes": list(self.notes),
            "hint": self.hint,
        }


def _printable(text: str) -> str:
    """Spell out control characters, so that a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class BuildError(Exception):
    """A fault in the input or the toolchain. `diagnostics` holds every message."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class DeviceError(RuntimeError):
    """No usable Vulkan device, or the device cannot do what was asked."""


@contextmanager
def needing_the_run_extra() -> Iterator[None]:
    """Around the imports of NumPy and Vulkan."""
    try:
        yield
    except ModuleNotFoundError as missing:
        extra = "a part of shadergen's extra `run`: pip install numpy vulkan"
        raise DeviceError(f"running ops needs the package '{missing.name}', {extra}") from None


class NoVulkan(DeviceError):
    """This machine has no Vulkan loader, or no device."""


class LoopsCut(DeviceError):
    """The driver ended a shader's loops early."""


class KernelFault(DeviceError):
    """The checking mode found a mistake in a shader."""


def fault(message: str, where: Location | None = None, hint: str = "") -> BuildError:
    return BuildError(Diagnostic(message, where, hint))


def limit_hint(limit: str) -> str:
    return f"if this is meant, raise `{limit}` under [limits] in the settings"


def nearest(name: object, known: Iterable[object], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {str(candidate).lower(): str(candidate) for candidate in known}
    matches = get_close_matches(str(name).lower()[:100], folded, 1, cutoff)
    return folded[matches[0]] if matches else None


def suggest(name: object, known: Iterable[object]) -> str:
    """A hint for an unknown name: the nearest known one, or all of them if they are few."""
    names = sorted(map(str, known))
    if match := nearest(name, names):
        return f"did you mean '{match}'?"
    return f"known: {', '.join(names)}" if 0 < len(names) <= 16 else ""


def some(names: Iterable[str], most: int = 4) -> str:
    items = list(names)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Report:
    """Collects diagnostics, so that a build reports all of its independent faults."""

    def __init__(self) -> None:
        self._seen: dict[Diagnostic, None] = {}
        self._suggestions = 0

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._seen)

    def add(self, *diagnostics: Diagnostic) -> None:
        self._seen.update(dict.fromkeys(diagnostics))

    def clear(self) -> None:
        self._seen.clear()

    def error(self, message: str, where: Location | None = None, hint: str = "") -> None:
        self.add(Diagnostic(message, where, hint))

    def warn(self, message: str, where: Location | None = None, hint: str = "") -> None:
        self.add(Diagnostic(message, where, hint, severity="warning"))

    def suggest(self, name: object, known: Iterable[object]) -> str:
        """Each hint goes through all known names, so only the first few errors get one."""
        self._suggestions += 1
        return suggest(name, known) if self._suggestions <= _MOST_SUGGESTIONS else ""

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record a BuildError of the block and carry on after it."""
        try:
            yield
        except BuildError as error:
            self.add(*error.diagnostics)

    @property
    def failed(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self)

    def stop_on_errors(self) -> None:
        if self.failed:
            raise BuildError(*self)
