"""All the files that a call can reach, found as its compiler finds them.

The search is made anew for each call, so a new header that shadows another is noticed. Includes of
dead branches count too.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from shadergen.languages.directives import includes
from shadergen.storage import digest, read_all, settled_signature_of
from shadergen.wrap.request import CallRequest, NotUnderstood

if TYPE_CHECKING:
    from shadergen.wrap.manners import Manners

_MOST_VISITS = 1000
_LARGEST_FILE = 16 << 20
_MOST_REMEMBERED = 32 << 20  # bytes


class Snapshot(NamedTuple):
    paths: list[str]  # as the compiler spells them; the source is first
    contents: list[bytes]
    # An includer, the name that it asks for, and whether in quotes → the header, if there is one.
    links: Mapping[tuple[int, str, bool], int | None]
    digest: str  # of all but the paths


class _ScannedFile(NamedTuple):
    signature: int | None
    content: bytes
    digest: str
    includes: list[tuple[str, bool]]


class Photographer:
    """It reads a file again only if that has changed. Several threads may use it."""

    def __init__(self) -> None:
        self._files: dict[str, _ScannedFile] = {}
        self._size = 0

    def take(self, request: CallRequest, manners: Manners) -> Snapshot:
        """Raises NotUnderstood."""
        directory, given = request.call.directory, request.values("include")
        found: dict[str, _ScannedFile | None] = {}

        def read(path: str) -> _ScannedFile | None:
            if path not in found:
                found[path] = self._read(os.path.join(directory, path))
            return found[path]

        if not (source := read(request.source)):
            raise NotUnderstood("its source is missing")
        files, numbers = [source], {request.source: 0}
        links: dict[tuple[int, str, bool], int | None] = {}
        visits = [(0, manners.folders(request.source, ()))]
        for includer, own in visits:
            for name, quoted in files[includer].includes:
                number = None
                for folder in (*own, *given) if quoted else given:
                    if file := read(path := manners.join(folder, name)):
                        if (number := numbers.setdefault(path, len(files))) == len(files):
                            files.append(file)
                        if (visit := (number, manners.folders(path, own))) not in visits:
                            visits.append(visit)
                        break
                is_steady = links.setdefault((includer, name, quoted), number) == number
                if not is_steady or number == 0 or len(visits) > _MOST_VISITS:
                    raise NotUnderstood("its includes are too tangled")
        identity = digest(repr([[each.digest for each in files], links]))
        return Snapshot(list(numbers), [each.content for each in files], links, identity)

    def _read(self, path: str) -> _ScannedFile | None:
        try:
            now, status = time.time_ns(), os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        signature, known = settled_signature_of(status, now), self._files.get(path)
        if known and signature and known.signature == signature:
            return known
        # /dev/stdin and the like would be the server's own.
        is_own = path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")
        if is_own or not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
            raise NotUnderstood("it reads something that is no ordinary file")
        content = read_all(path, status.st_size)
        self._size += len(content) + 1000
        if self._size > _MOST_REMEMBERED:
            self._files, self._size = {}, 0
        known = self._files[path] = _ScannedFile(
            signature, content, digest(content), _includes_of(content)
        )
        return known


def _includes_of(content: bytes) -> list[tuple[str, bool]]:
    """One that is missed makes the library fail, and shows in the program's depfile."""
    end = content.find(b"\n", content.rfind(b"include"))
    if b"include" not in content:
        return []
    text = content[: end if end >= 0 else None].decode("latin-1").replace("\r\n", "\n")
    found = [(os.fsdecode(e.wanted.encode("latin-1")), e.quoted) for e in includes(text)]
    if any(os.path.isabs(name) or "\\" in name or not name for name, _ in found):
        raise NotUnderstood("it includes an absolute path, or one with a backslash")
    return list(dict.fromkeys(found))


class Includer:
    """Gives a library the headers of a snapshot, and notes which it asked for."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._numbers = {os.fsencode(path): at for at, path in enumerate(snapshot.paths)}
        self.reached: dict[int, None] = {}

    def include(self, name: bytes, includer: bytes, quoted: bool) -> tuple[bytes, bytes] | None:
        """The header's path and content. The source may go unnamed."""
        paths, contents, links, _ = self._snapshot
        asker = self._numbers.get(includer, -1) if includer else 0
        if (number := links.get((asker, os.fsdecode(name), quoted))) is None:
            return None
        self.reached[number] = None
        return os.fsencode(paths[number]), contents[number]
