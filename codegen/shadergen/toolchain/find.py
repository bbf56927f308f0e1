"""Finds the compiler, and identifies it by its content."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, display, fault
from shadergen.model.settings import Settings
from shadergen.storage import (
    digest,
    read_or_none,
    seal,
    signature,
    unseal,
    write_atomically,
)
from shadergen.toolchain import pinned
from shadergen.toolchain.drivers import DRIVERS
from shadergen.toolchain.drivers.driver import Driver

_LIBRARY = re.compile(r"(lib)?(shaderc|glslang|SPIRV)[\w-]*\.(so|dylib|dll|\d)")
_LIBRARY_FOLDERS = ("bin", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu")
_VERSION_SECONDS = 20
# Other versions of shadergen may share the cache. Raise it when an identity is made in another way.
_MEMO_FORMAT = 3


class Compiler(NamedTuple):
    path: str
    kind: str  # its driver's name
    version: str
    identity: str
    is_direct: bool  # the tool itself, and no wrapper around it
    optimizer_library: str  # the path of the one that it is linked with, if any

    @property
    def driver(self) -> Driver:
        return DRIVERS[self.kind]


def find_compiler(settings: Settings, say: Callable[[Diagnostic], None] | None) -> Compiler:
    """`say` hears of an installation; without it nothing is installed."""
    if settings.compiler not in (None, "pinned"):
        return _named(str(settings.compiler), settings)
    for path in _candidates() if settings.compiler is None else pinned.installed():
        if compiler := _identify(path, settings):
            return compiler
    if settings.offline or say is None:
        what = (
            "the pinned compiler is not installed"
            if settings.compiler
            else "no shader compiler found"
        )
        raise pinned.not_available(what + (", and downloads are off" if settings.offline else ""))
    return _named(pinned.install(say), settings)


def all_compilers(settings: Settings, first: str) -> Iterator[Compiler]:
    """Those that a search would come to, after the one at `first` if there is one."""
    paths = filter(os.path.isfile, dict.fromkeys([first, *_candidates()]))
    return filter(None, (_identify(path, settings) for path in paths))


def _on_path(name: str) -> Iterator[str]:
    sdk = os.environ.get("VULKAN_SDK")
    folders = [*os.get_exec_path(), *(os.path.join(sdk, b) for b in ("bin", "Bin") if sdk)]
    for folder in filter(None, folders):
        for ending in ("", ".exe", ".bat", ".cmd") if os.name == "nt" else ("",):
            path = os.path.abspath(os.path.join(folder, name + ending))
            if os.path.isfile(path) and os.access(path, os.X_OK):
                yield path


def _candidates() -> Iterator[str]:
    """The pinned compiler comes after the user's own of its kind, and before any other kind."""
    for kind, driver in DRIVERS.items():
        for program in driver.programs:
            yield from _on_path(program)
        if kind == pinned.KIND:
            yield from pinned.installed()


def _named(name: str, settings: Settings) -> Compiler:
    paths = [name] if os.path.isabs(name) else list(_on_path(name))
    paths = paths or [os.path.abspath(name)]
    *others, last = (program for driver in DRIVERS.values() for program in driver.programs)
    hint = f"name {', '.join(others)} or {last}, or use --compiler pinned"
    if not os.path.isfile(paths[0]):
        raise fault(f"the compiler {display(name)} was not found", hint=hint)
    for path in paths:
        if compiler := _identify(path, settings):
            return compiler
    raise fault(
        f"{display(paths[0])} does not answer --version as a shader compiler does", hint=hint
    )


def _parts(path: str) -> list[str]:
    """The program and its libraries, which can be upgraded without a new version text."""
    real = os.path.realpath(path)
    prefix = os.path.dirname(os.path.dirname(real))
    libraries: set[str] = set()
    for folder in (os.path.join(prefix, name) for name in _LIBRARY_FOLDERS):
        with suppress(OSError):
            names = filter(_LIBRARY.match, os.listdir(folder))
            libraries.update(os.path.realpath(os.path.join(folder, name)) for name in names)
    return [real, *sorted(libraries)]


def _identify(path: str, settings: Settings) -> Compiler | None:
    parts = _parts(path)
    signatures = [signature(part) for part in parts]
    memo = settings.cache_dir / "compilers" / digest(f"{_MEMO_FORMAT} {path}")
    if stored := unseal(read_or_none(memo)):
        known, compiler = json.loads(stored)
        if known == [parts, signatures]:
            return Compiler(*compiler)

    version = _version(path)
    kind = next((kind for kind, driver in DRIVERS.items() if driver.recognizes(version)), None)
    if kind is None:
        return None
    driver = DRIVERS[kind]
    content = [read_or_none(part) or b"" for part in parts]
    is_script = content[0].startswith(b"#!") or path.endswith((".bat", ".cmd"))
    is_direct = not is_script and os.path.basename(parts[0]) in driver.programs
    compiler = Compiler(
        path=path,
        kind=kind,
        version=version.strip().splitlines()[0],
        identity=digest(
            " ".join([version, *(hashlib.sha256(part).hexdigest() for part in content)])
        ),
        is_direct=is_direct,
        optimizer_library=_linked(driver.optimizer_library, content[0], parts) if is_direct else "",
    )
    # A script may start another program each time, so it is asked each time.
    if not is_script:
        with suppress(OSError):
            write_atomically(memo, seal(json.dumps([[parts, signatures], compiler]).encode()))
    return compiler


def _linked(library: str, program: bytes, parts: list[str]) -> str:
    """The path of a library that the program names, if only one of its parts can be meant."""
    if not library or os.name != "posix" or f"{library}.".encode() not in program:
        return ""
    found = [part for part in parts if os.path.basename(part).startswith(f"{library}.")]
    return found[0] if len(found) == 1 else ""


def _version(path: str) -> str:
    from shadergen.toolchain.processes import Processes

    with Processes() as processes:
        return processes.output([path, "--version"], _VERSION_SECONDS)
