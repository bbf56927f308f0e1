"""Small file operations that several stages share."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

_NOT_IN_A_BUILD = ("__pycache__", "adopt", "cli", "cmake", "inspect", "runtime", "scaffold")
_SEAL_MARK = b"shadergen:"
_CHECKSUM_SIZE = 20


def digest(data: bytes | str) -> str:
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return hashlib.blake2b(raw, digest_size=16).hexdigest()


def read_all(path: str, expected_size: int = 1 << 16) -> bytes:
    """Without a file object, which is half the cost of reading a small file."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return b"".join(iter(partial(os.read, descriptor, expected_size + 1), b""))
    finally:
        os.close(descriptor)


def read_or_none(path: str | Path, most: int = -1) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(most)
    except OSError:
        return None


def signature(path: str | Path) -> list[int] | None:
    """Changes whenever the file does: a user can set the mtime back, but not the ctime."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def write_atomically(path: str | Path, data: bytes) -> None:
    """A reader sees the old content or the new, never a part."""
    folder = os.path.dirname(os.path.abspath(path))
    temporary = os.path.join(folder, f".{os.urandom(8).hex()}.tmp")
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def write_if_changed(path: str | Path, data: bytes) -> None:
    if read_or_none(path) != data:
        write_atomically(path, data)


def write_named(path: str | Path, data: bytes) -> None:
    """To a path that the user chose, where a link, a pipe or a device must stay what it is."""
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)
    else:
        write_if_changed(os.path.realpath(path), data)


def seal(data: bytes) -> bytes:
    """Put a mark, the length and a checksum in front, so that `unseal` notices damage."""
    return _SEAL_MARK + _checksum(data) + data


def unseal(sealed: bytes | None) -> bytes | None:
    data = (sealed or b"")[len(_SEAL_MARK) + _CHECKSUM_SIZE :]
    return data if sealed and sealed.startswith(_SEAL_MARK + _checksum(data)) else None


def was_sealed(path: str, size: int) -> bool:
    """Whether `seal` made this file, which may be damaged by now."""
    head = read_or_none(path, _CHECKSUM_SIZE) or b""
    unmarked = b"%012x" % (size - _CHECKSUM_SIZE)  # how the first release's files start
    return head.startswith((_SEAL_MARK, unmarked))


def _checksum(data: bytes) -> bytes:
    return b"%012x%08x" % (len(data), zlib.crc32(data))


@cache
def own_fingerprint() -> str:
    """Identifies the code that builds, which can change while the version number stays."""
    return digest(b"".join(map(read_all, _files(os.path.dirname(__file__)))))


def _files(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir():
                yield entry.path
            elif entry.name not in _NOT_IN_A_BUILD:
                yield from _files(entry.path)


def user_folder(kind: str) -> Path:
    """shadergen's `cache` or `data` folder for this user."""
    import platformdirs

    find = platformdirs.user_cache_path if kind == "cache" else platformdirs.user_data_path
    return find("shadergen", appauthor=False)
