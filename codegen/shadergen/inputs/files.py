"""The one door through which a build reads, so that it knows all that it depends on."""

from __future__ import annotations

import codecs
import json
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from shadergen.diagnostics import BuildError, Diagnostic, Location, fault, limit_hint
from shadergen.model.settings import Settings
from shadergen.model.units import Reads
from shadergen.storage import digest, known_signature, read_all, signature

LISTING = os.sep + "."  # after a folder, among the paths that were read: its list of entries


def _stray_bytes_as_latin1(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("shadergen.latin1", _stray_bytes_as_latin1)


def decode(data: bytes, path: str) -> str:
    """Text however an editor saved it, with `\\n` line ends."""
    try:
        # This goes by rule. A statistical guess misreads some short files that are valid UTF-8.
        text = data.decode(json.detect_encoding(data), "shadergen.latin1")
    except UnicodeDecodeError as error:
        message = f"this is not valid {error.encoding} text: {error.reason}"
        raise fault(message, Location(path)) from None
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        where = Location(path, text.count("\n", 0, text.index("\0")) + 1)
        raise fault("this is not a text file: it holds a NUL byte", where)
    return text


def read_bytes(path: str, limit: int) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise fault("this is not a regular file", Location(path))
        if status.st_size > limit:
            raise fault(
                f"the file has {status.st_size:,} bytes, over the limit of {limit:,}",
                Location(path),
                limit_hint("file_size"),
            )
        return read_all(path, status.st_size)
    except OSError as error:
        hint = f"it is a link to {os.readlink(path)}" if os.path.islink(path) else ""
        raise fault(f"cannot read the file: {error.strerror}", Location(path), hint) from None


class Files:
    """Reads each file once, so all stages of a build see the same content."""

    def __init__(self, size_limit: int, unsaved: Mapping[str, str] = {}) -> None:
        """`unsaved` has an editor's text for some files."""
        self._size_limit, self._unsaved = size_limit, unsaved
        self._seen = Reads.empty()
        self._contents: dict[str, bytes | BuildError] = {}
        self._texts: dict[str, str] = {}
        self._folders: dict[str, str] = {}
        self._recordings = [Reads.empty()]
        self._started = time.time_ns()
        self.signatures: dict[str, int | None] = {}  # of each path, before it was looked at

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self.signatures:
                self.signatures[path] = known_signature(path, self._started)

    @property
    def touched(self) -> list[str]:
        """Every path that was read or looked for."""
        return [*self._seen.digests, *self._seen.found]

    @contextmanager
    def recording(self, reads: Reads | None = None) -> Iterator[Reads]:
        """Notes what the block asks, in place of any recording around it."""
        self._recordings.append(reads or Reads.empty())
        try:
            yield self._recordings[-1]
        finally:
            self._recordings.pop()

    def note_all(self) -> None:
        """For a step that failed: an inner recording may have been cut short."""
        self.note(self._seen)

    def note(self, reads: Reads) -> None:
        self._recordings[-1].include(reads)

    def unchanged(self, reads: Reads) -> bool:
        """Whether the files and places of an earlier recording still give the same answers."""
        seen = self._seen
        for path in reads.digests.keys() - seen.digests.keys():
            self._digest(path)
        for place in reads.found.keys() - seen.found.keys():
            self._find(place)
        same_content = reads.digests.items() <= seen.digests.items()
        return same_content and reads.found.items() <= seen.found.items()

    def digest(self, path: str) -> str | None:
        """None if the file cannot be read."""
        found = self._recordings[-1].digests[path] = self._digest(path)
        return found

    def read_bytes(self, path: str) -> bytes:
        self.digest(path)
        if isinstance(content := self._contents[path], BuildError):
            raise content
        return content

    def read(self, path: str) -> str:
        content = self.read_bytes(path)
        if path not in self._texts:
            self._texts[path] = decode(content, path)
        return self._texts[path]

    def find(self, candidate: str) -> str | None:
        """The file at this place, by a path with no `..` and no linked folder; or None."""
        found = self._recordings[-1].found[candidate] = self._find(candidate)
        return found

    def note_listing(self, folder: str) -> None:
        """For a step that depends on which entries the folder has."""
        self.digest(folder + LISTING)

    def _digest(self, path: str) -> str | None:
        digests = self._seen.digests
        self.watch([path])
        if path not in digests and path.endswith(LISTING):
            digests[path] = None
            with suppress(OSError):
                digests[path] = digest(repr(sorted(os.listdir(path))))
        elif path not in digests and path in self._unsaved:
            content = self._contents[path] = self._unsaved[path].encode("utf-8", "replace")
            digests[path] = digest(content)
        elif path not in digests:
            try:
                content = self._contents[path] = read_bytes(path, self._size_limit)
                digests[path] = digest(content)
            except BuildError as error:
                self._contents[path], digests[path] = error, None
                with suppress(OSError):  # a program may be too large to read, and still counts
                    if os.path.getsize(path) > self._size_limit:
                        digests[path] = digest(repr(signature(path)))
        return digests[path]

    def _find(self, candidate: str) -> str | None:
        found = self._seen.found
        if candidate not in found:
            self.watch([candidate])
            found[candidate] = None
            if os.path.isfile(candidate):
                folder, name = os.path.split(candidate)
                if folder not in self._folders:
                    self._folders[folder] = os.path.realpath(folder)
                found[candidate] = os.path.join(self._folders[folder], name)
        return found[candidate]

    def quote(self, diagnostic: Diagnostic, settings: Settings) -> Diagnostic:
        """With its line, if the build has read that file."""
        path = diagnostic.where.path if diagnostic.where else ""
        if path == str(settings.file):
            return diagnostic.quoting(settings.file_text)
        if path in self._contents:
            with suppress(BuildError):
                return diagnostic.quoting(self.read(path))
        return diagnostic
