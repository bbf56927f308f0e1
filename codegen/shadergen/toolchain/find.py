"""Finds the compiler, and identifies it by its content."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, display, fault
from shadergen.model.settings import Settings
from shadergen.storage import digest, read_or_none, signature
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain import pinned
from shadergen.toolchain.drivers import DRIVERS
from shadergen.toolchain.drivers.driver import Driver

LIBRARY = re.compile(r"(lib)?(shaderc|glslang|SPIRV)[\w-]*\.(so|dylib|dll|\d)")
_LIBRARY_FOLDERS = ("bin", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu")
_VERSION_SECONDS = 20


class Compiler(NamedTuple):
    path: str
    kind: str  # its driver's name
    version: str
    identity: str
    parts: tuple[str, ...]  # the program and its libraries
    is_script: bool  # it may start another program each time, so it is asked each time
    is_direct: bool = False  # the tool itself. A wrapper may add flags, and has no library.
    library: str = ""  # the one beside it that may do its work
    is_linked: bool = False  # with that library
    optimizer_library: str = ""  # the one that it is linked with, if any

    @property
    def driver(self) -> Driver:
        return DRIVERS[self.kind]


def find_compiler(settings: Settings, say: Callable[[Diagnostic], None] | None) -> Compiler:
    """`say` hears of an installation; without it nothing is installed."""
    if settings.compiler not in (None, "pinned"):
        return _named(str(settings.compiler), settings)
    for path in _candidates() if settings.compiler is None else pinned.installed():
        if compiler := identify(path, settings):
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
    return filter(None, (identify(path, settings) for path in paths))


def places_of(compiler: Compiler, settings: Settings) -> list[str]:
    """All the paths that decided which compiler was found."""
    names = [
        settings.compiler or "",
        *(name for each in DRIVERS.values() for name in each.programs),
    ]
    searched = [place for name in filter(None, names) for place in places_on_path(name)]
    return [*searched, str(pinned.prefix()), *files_of(compiler.path, compiler.parts)]


def files_of(program: str, parts: Sequence[str] = ()) -> list[str]:
    """The paths that decide which compiler a program is."""
    parts = parts or _parts(program)
    return [program, *parts, *_library_folders(parts[0])]


def places_on_path(name: str) -> Iterator[str]:
    sdk = os.environ.get("VULKAN_SDK")
    folders = [*os.get_exec_path(), *(os.path.join(sdk, b) for b in ("bin", "Bin") if sdk)]
    for folder in filter(None, folders):
        for ending in ("", ".exe", ".bat", ".cmd") if os.name == "nt" else ("",):
            yield os.path.abspath(os.path.join(folder, name + ending))


def on_path(name: str) -> Iterator[str]:
    """The programs of this name, but for the stand-ins of `wrap`."""
    programs = (
        path for path in places_on_path(name) if os.path.isfile(path) and os.access(path, os.X_OK)
    )
    return (path for path in programs if not is_stand_in(path))


def stand_in_mark(path: str) -> str:
    """The file that has a stand-in's digest."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.stand-in")


def is_stand_in(path: str) -> bool:
    mark = read_or_none(stand_in_mark(os.path.realpath(path)))
    return bool(mark and mark.startswith(digest(read_or_none(path) or b"").encode()))


def is_script(path: str) -> bool:
    return read_or_none(path, 2) == b"#!" or path.endswith((".bat", ".cmd"))


def _candidates() -> Iterator[str]:
    """The pinned compiler comes after the user's own of its kind, and before any other kind."""
    for kind, driver in DRIVERS.items():
        for program in driver.programs:
            yield from on_path(program)
        if kind == pinned.KIND:
            yield from pinned.installed()


def _named(name: str, settings: Settings) -> Compiler:
    paths = [name] if os.path.isabs(name) else list(on_path(name))
    paths = paths or [os.path.abspath(name)]
    *others, last = (program for driver in DRIVERS.values() for program in driver.programs)
    hint = f"name {', '.join(others)} or {last}, or use --compiler pinned"
    if not os.path.isfile(paths[0]):
        raise fault(f"the compiler {display(name)} was not found", hint=hint)
    for path in paths:
        if compiler := identify(path, settings):
            return compiler
    raise fault(
        f"{display(paths[0])} does not answer --version as a shader compiler does", hint=hint
    )


def _library_folders(program: str) -> list[str]:
    prefix = os.path.dirname(os.path.dirname(program))
    return [os.path.join(prefix, name) for name in _LIBRARY_FOLDERS]


def _parts(path: str) -> tuple[str, ...]:
    """The program and its libraries, which can be upgraded without a new version text."""
    real = os.path.realpath(path)
    libraries: set[str] = set()
    for folder in _library_folders(real):
        with suppress(OSError):
            names = filter(LIBRARY.match, os.listdir(folder))
            libraries.update(os.path.realpath(os.path.join(folder, name)) for name in names)
    return (real, *sorted(libraries))


def identify(path: str, settings: Settings) -> Compiler | None:
    parts, store = _parts(path), Store(settings.cache_dir)
    key = key_of(path, parts, list(map(signature, parts)), folder="compilers")
    if compiler := store.get(key, Compiler):
        return compiler

    version = _version(path)
    kind = next((kind for kind, driver in DRIVERS.items() if driver.recognizes(version)), None)
    if kind is None:
        return None
    driver = DRIVERS[kind]
    content = [read_or_none(part) or b"" for part in parts]
    scripted = is_script(path)
    identity = digest(" ".join([version, *(hashlib.sha256(part).hexdigest() for part in content)]))
    compiler = Compiler(path, kind, version.strip().splitlines()[0], identity, parts, scripted)
    if not scripted and os.path.basename(parts[0]).removesuffix(".exe") in driver.programs:
        linked = library_named(driver.library, parts, content[0])
        compiler = compiler._replace(
            is_direct=True,
            library=linked or library_named(f"{driver.library}_shared", parts),
            is_linked=bool(linked),
            optimizer_library=library_named(driver.optimizer_library, parts, content[0]),
        )
    if not scripted:
        store.put(key, compiler)
    return compiler


def library_named(name: str, parts: Sequence[str], linked_by: bytes | None = None) -> str:
    """The path of a library, if only one of the parts can be meant."""
    if not name or (linked_by is not None and f"{name}.".encode() not in linked_by):
        return ""
    found = [p for p in parts if os.path.basename(p).removeprefix("lib").startswith(f"{name}.")]
    return found[0] if len(found) == 1 else ""


def _version(path: str) -> str:
    from shadergen.workers.programs import Scratch

    with Scratch() as scratch, suppress(OSError):
        status, output = scratch.run([path, "--version"], _VERSION_SECONDS)
        return "" if status is None else output
    return ""
