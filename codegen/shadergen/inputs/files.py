"""The one door through which a build reads, so that it knows all that it depends on."""

from __future__ import annotations

import codecs
import os
import stat

from shadergen.diagnostics import BuildError, Diagnostic, Location, fault, limit_hint
from shadergen.model.settings import Settings
from shadergen.storage import digest

_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def _stray_bytes_as_latin1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("shadergen.latin1", _stray_bytes_as_latin1)


def decode(data: bytes, path: str) -> str:
    """Text however an editor saved it, with `\\n` line ends."""
    codec = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    if codec is None and len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        codec = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(codec) if codec else data.decode("utf-8", "shadergen.latin1")
    except UnicodeDecodeError as error:
        raise fault(f"this is not valid {codec} text: {error.reason}", Location(path)) from None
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
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        hint = f"it is a link to {os.readlink(path)}" if os.path.islink(path) else ""
        raise fault(f"cannot read the file: {error.strerror}", Location(path), hint) from None


class Files:
    def __init__(self, size_limit: int) -> None:
        self.digests: dict[str, str] = {}  # every file that was read
        self.found: dict[str, str | None] = {}  # every place where a file was looked for
        self._size_limit = size_limit
        self._texts: dict[str, str] = {}
        self._folders: dict[str, str] = {}

    def read(self, path: str) -> str:
        if path not in self._texts:
            try:
                data = read_bytes(path, self._size_limit)
            except BuildError:
                self.find(path)  # so that its coming is noticed
                raise
            self.digests[path] = digest(data)
            self._texts[path] = decode(data, path)
        return self._texts[path]

    def find(self, candidate: str) -> str | None:
        """The file at this place, by a path with no `..` and no linked folder; or None."""
        if candidate not in self.found:
            self.found[candidate] = None
            if os.path.isfile(candidate):
                folder, name = os.path.split(candidate)
                if folder not in self._folders:
                    self._folders[folder] = os.path.realpath(folder)
                self.found[candidate] = os.path.join(self._folders[folder], name)
        return self.found[candidate]

    def quote(self, diagnostic: Diagnostic, settings: Settings) -> Diagnostic:
        path = diagnostic.where.path if diagnostic.where else ""
        in_settings = path == str(settings.file)
        return diagnostic.quoting(settings.file_text if in_settings else self._texts.get(path, ""))
