"""The record of an output's last good build, which lets the next one stop early.

Inputs are compared by content. Outputs, which are far larger, are compared by a signature that
includes the ctime; any doubt leads to a full build, which compares them byte for byte.
"""

from __future__ import annotations

import dataclasses
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from shadergen.diagnostics import Diagnostic
from shadergen.model.result import BuildResult
from shadergen.model.settings import Settings
from shadergen.storage import (
    digest,
    own_fingerprint,
    read_or_none,
    seal,
    signature,
    unseal,
    write_atomically,
)

_CLOCK_TICK_NS = 10_000_000
_COARSE_TICK_NS = 2_000_000_000  # of file systems that keep whole seconds


class Stamp:
    def __init__(self, settings: Settings, *circumstances: object) -> None:
        self._output = settings.output
        self._size_limit = settings.limits.file_size
        self._path = settings.cache_dir / "builds" / digest(str(settings.output))
        relevant = dataclasses.replace(settings, jobs=0)
        self._key = digest(repr([relevant, os.getcwd(), own_fingerprint(), *circumstances]))

    def _load(self, ending: str) -> Any:
        return json.loads(unseal(read_or_none(f"{self._path}{ending}")) or "{}")

    @cached_property
    def _record(self) -> Any:
        return self._load("")

    @cached_property
    def inputs_by_shader(self) -> Mapping[str, Mapping[str, str]]:
        return dict(self._load(".inputs"))

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """Rendered texts by key. Split at NULs, since JSON is slow for megabytes of text."""
        data = unseal(read_or_none(f"{self._path}.texts")) or b""
        parts = data.decode("utf-8", "surrogatepass").split("\0")
        return dict(zip(parts[::2], parts[1::2], strict=False))

    @property
    def listing(self) -> str:
        """A copy of the output's list of its files."""
        return str(self._record.get("listing", ""))

    def size(self) -> int:
        return sum(os.path.getsize(path) for path in self._files() if os.path.isfile(path))

    def forget(self) -> None:
        for path in self._files():
            with suppress(OSError):
                os.unlink(path)

    def _files(self) -> list[str]:
        return [f"{self._path}{ending}" for ending in ("", ".inputs", ".texts")]

    @property
    def inputs(self) -> list[str]:
        """Every file that the last good build read or looked for."""
        return [*self._record.get("digests", ()), *self._record.get("found", ())]

    def recall(self, find: Callable[[str], str | None]) -> BuildResult | None:
        """The last build's result, if this build would give the same."""
        record = self._record
        prefix = os.path.join(self._output, "")
        unchanged = (
            record.get("key") == self._key
            and all(self._digest(path) == known for path, known in record["digests"].items())
            and all(find(candidate) == known for candidate, known in record["found"].items())
            and all(signature(prefix + name) == known for name, known in record["outputs"].items())
            and all(signature(path) == known for path, known in record["others"].items())
        )
        if not unchanged:
            return None
        diagnostics = tuple(map(Diagnostic.from_json, record["diagnostics"]))
        return BuildResult(self._output, record["shaders"], diagnostics=diagnostics)

    def _digest(self, path: str) -> str | None:
        if not os.path.isfile(path) or os.path.getsize(path) > self._size_limit:
            return None
        data = read_or_none(path)
        return None if data is None else digest(data)

    def save_hints(
        self, inputs_by_shader: Mapping[str, Mapping[str, str]], texts: Mapping[str, str]
    ) -> None:
        """What lets the next full build explain itself, and render less."""
        with suppress(OSError):
            write_atomically(f"{self._path}.inputs", seal(json.dumps(inputs_by_shader).encode()))
            if texts.keys() != self.texts.keys():
                parts = (part for item in texts.items() if "\0" not in item[1] for part in item)
                data = "\0".join(parts).encode("utf-8", "surrogatepass")
                write_atomically(f"{self._path}.texts", seal(data))

    def save(
        self,
        result: BuildResult,
        digests: Mapping[str, str],
        found: Mapping[str, str | None],
        outputs: Iterable[str],
        others: Iterable[str],
        listing: str,
    ) -> None:
        """Call it while the output is locked. A cache that cannot be written only costs time."""
        prefix = os.path.join(self._output, "")
        signatures = {name: signature(prefix + name) for name in outputs}
        other_signatures = {path: signature(path) for path in others}
        record = {
            "key": self._key,
            "shaders": result.shaders,
            "diagnostics": [d.to_json() for d in result.diagnostics if d.severity != "note"],
            "digests": digests,
            "found": found,
            "outputs": signatures,
            "listing": listing,
            "others": other_signatures,
        }
        with suppress(OSError):
            if not _settled([*signatures.values(), *other_signatures.values()]):
                record["key"] = None
            write_atomically(self._path, seal(json.dumps(record).encode()))


def _settled(signatures: list[list[int] | None]) -> bool:
    """Wait until a further change to any of the files would get a later time stamp."""
    times = [each[-1] for each in signatures if each]
    if len(times) < len(signatures):
        return False
    coarse = all(each % 1_000_000_000 == 0 for each in times)
    wait = max(times) + (_COARSE_TICK_NS if coarse else _CLOCK_TICK_NS) - time.time_ns()
    if 0 < wait <= _CLOCK_TICK_NS:
        time.sleep(wait / 1e9)
    return wait <= _CLOCK_TICK_NS
