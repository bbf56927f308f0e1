"""Small file operations that several stages share.

A build with nothing to do imports this first, so only cheap modules are imported at the top.
"""

from __future__ import annotations

import os
import time
import zlib
from _blake2 import blake2b  # hashlib's, which would also load OpenSSL

TYPE_CHECKING = False  # importing typing for it would not be cheap
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

# A user can set a file's mtime back, but not its ctime. On Windows that is the time of creation.
CTIME_SHOWS_CHANGES = os.name != "nt"
CLOCK_TICK_NS = 10_000_000  # two changes within it can get one time stamp
TEMPORARY = ".tmp"
_COARSE_TICK_NS = 2_000_000_000  # of file systems that keep whole seconds
_RETRY_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5)  # seconds
_PACKAGE = os.path.dirname(__file__)
_NOT_IN_A_BUILD = ("adopt", "cli", "cmake", "inspect", "runtime", "scaffold")
_SEAL_MARK = b"shadergen:"
_CHECKSUM_SIZE = 20
_fingerprint = ""


def _hash(long: bool, data: bytes = b"") -> Any:
    if not long:
        return blake2b(data, digest_size=16)
    from hashlib import sha256

    return sha256(data)


def digest(data: bytes | str, long: bool = False) -> str:
    """32 digits. A `long` one is SHA-256, which most processors work out three times faster."""
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return str(_hash(long, raw).hexdigest())


def file_digest(path: str | Path, long: bool = False) -> str:
    """The `digest` of a file that need not fit in memory. Raises OSError."""
    state = _hash(long)
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 16):
            state.update(block)
    return str(state.hexdigest())


def read_all(path: str, expected_size: int = 1 << 16) -> bytes:
    """Without a file object, which is half the cost of reading a small file."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return b"".join(iter(lambda: os.read(descriptor, expected_size + 1), b""))
    finally:
        os.close(descriptor)


def read_or_none(path: str | Path, most: int = -1) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(most)
    except OSError:
        return None


def signature(path: str | Path) -> int | None:
    """A number that changes when the file does; None if there is no file.

    Where the file's status cannot show a change, its content is read. Elsewhere a change in the
    same tick of the clock as the last one does not show: `settled_signature` rules that out.
    """
    try:
        return _of_status(os.stat(path)) if CTIME_SHOWS_CHANGES else int(file_digest(path)[:15], 16)
    except OSError:
        return None


def settled_signature(path: str | Path, since_ns: int) -> int | None:
    """The `signature` of a file or folder that has not changed since the `time.time_ns()` given.

    While `signature` gives the same number, the file is as it was then. None proves nothing: the
    file is missing, it changed after or just before that time, or this is Windows.
    """
    try:
        return settled_signature_of(os.stat(path), since_ns)
    except OSError:
        return None


def settled_signature_of(status: os.stat_result, since_ns: int) -> int | None:
    tick = CLOCK_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    is_settled = CTIME_SHOWS_CHANGES and status.st_ctime_ns + tick <= since_ns
    return _of_status(status) if is_settled else None


def known_signature(path: str | Path, since_ns: int) -> int | None:
    """What `signature` gives while the path is as it was then. In doubt 0, which it never gives."""
    return settled_signature(path, since_ns) or (0 if os.path.exists(path) else None)


def _of_status(status: os.stat_result) -> int:
    """One number, since a record has thousands. The hash of integers is the same in every run."""
    return hash((status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


def replace_patiently(source: str, target: str) -> None:
    """On Windows an open file cannot be moved or replaced, and virus scanners open each new one."""
    for pause in _RETRY_PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(pause)
    return os.replace(source, target)


def temporary_name() -> str:
    return f".{os.urandom(8).hex()}{TEMPORARY}"


def write_file(path: str | Path, data: bytes) -> None:
    """An OSError names the file, as that of a full disk otherwise does not."""
    try:
        with open(path, "wb") as file:
            file.write(data)
    except OSError as error:
        error.filename = os.fspath(path)
        raise


def write_atomically(path: str | Path, data: bytes) -> None:
    """A reader sees the old content or the new, never a part. An OSError names `path`."""
    folder = os.path.dirname(os.path.abspath(path))
    temporary = os.path.join(folder, temporary_name())
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        write_file(temporary, data)
        os.replace(temporary, path)
    except BaseException as error:
        if isinstance(error, OSError):
            error.filename = os.fspath(path)
        if os.path.lexists(temporary):
            os.unlink(temporary)
        raise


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


def own_fingerprint() -> str:
    """Identifies the code that builds, which can change while the version number stays."""
    global _fingerprint
    if not _fingerprint:
        parts = (os.path.join(_PACKAGE, name, "") for name in _NOT_IN_A_BUILD)
        _fingerprint = digest(b"".join(map(read_all, own_files(skipped=tuple(parts)))))
    return _fingerprint


def own_files(folder: str = _PACKAGE, skipped: tuple[str, ...] = ()) -> Iterator[str]:
    """Its code and templates, and not what an editor or a file manager has left among them."""
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith((".", "__pycache__")) or entry.path + os.sep in skipped:
                continue
            if entry.is_dir():
                yield from own_files(entry.path, skipped)
            elif entry.name.endswith((".py", ".jinja", ".mjs", ".c")):
                yield entry.path


def user_folder(kind: str) -> Path:
    """shadergen's `cache` or `data` folder for this user."""
    import platformdirs

    find = platformdirs.user_cache_path if kind == "cache" else platformdirs.user_data_path
    return find("shadergen", appauthor=False)
