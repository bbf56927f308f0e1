"""Answers a command line whose last build is still current, before anything else is imported.

A stamp has the signature of every path that the build read, looked for or wrote, and the text to
print. Any doubt leads to an ordinary build, which compares content and renews the stamp.
"""

from __future__ import annotations

import os
import sys
import time

from shadergen import storage

TYPE_CHECKING = False  # importing typing for it would not be cheap
if TYPE_CHECKING:
    from collections.abc import Mapping

    from shadergen.model.settings import Settings

SECONDS = "\1"  # in a stamp's text, stands for the time taken
_VARIABLES = ("SHADERGEN_", "PATH", "VULKAN_SDK", "HOME", "XDG_")
_CACHE_FLAGS = ("--cache-dir", "-t", "--tmp-dir-path")
_STARTED = time.time_ns()


def replay() -> bool:
    """Print the last build's text, if nothing has changed since."""
    data = storage.unseal(storage.read_or_none(_path())) if storage.CTIME_SHOWS_CHANGES else None
    if data is None:
        return False
    text, *rest = os.fsdecode(data).split("\0")
    now = map(str, map(storage.signature, rest[::2]))
    if any(map(str.__ne__, now, rest[1::2])):
        return False
    print(text.replace(SECONDS, f"{(time.time_ns() - _STARTED) / 1e9:.2f}"), flush=True)
    return True


def save(settings: Settings, signatures: Mapping[str, int | None], text: str) -> None:
    """`text` is what a build with nothing to do would print."""
    from contextlib import suppress

    from shadergen.store.eviction import trim

    path, cache = _path(), settings.cache_dir
    if not (signatures and text.isascii() and path.startswith(os.path.join(cache, "builds", ""))):
        return
    own = {file: storage.known_signature(file, _STARTED) for file in storage.own_files()}
    pairs = (f"{file}\0{signature}" for file, signature in {**signatures, **own}.items())
    data = os.fsencode("\0".join([text, *pairs]))
    if len(data) < settings.cache_size / 2:  # else it would push out what is worth more
        with suppress(OSError):
            storage.write_atomically(path, storage.seal(data))
            trim(cache, len(data), settings.cache_size)


def _path() -> str:
    """In the cache folder, unless the settings file names that: then no stamp is saved."""
    words, folder = sys.argv[1:], os.environ.get("SHADERGEN_CACHE_DIR")
    if any("*" in word for word in words):  # a pattern may match other folders by now
        return ""
    for flag, value in zip(words, words[1:], strict=False):  # noqa: RUF007
        folder = value if flag in _CACHE_FLAGS else folder
    if not folder:
        usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
        folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or usual, "shadergen")
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    key = storage.digest(repr([words, os.getcwd(), variables, sys.executable, __file__]))
    return os.path.join(os.path.abspath(os.path.expanduser(folder)), "builds", key)
