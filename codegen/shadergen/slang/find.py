"""Finds Slang's compiler: a slangc, or the library that the extra `slang` installs."""

from __future__ import annotations

import importlib.util
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from shadergen.diagnostics import display, fault
from shadergen.model.settings import Settings
from shadergen.storage import digest, file_digest, signature
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain.find import is_script, on_path, places_on_path
from shadergen.workers.programs import Scratch

_LIBRARY = re.compile(
    r"(?:lib)?slang(-compiler|-glslang|-glsl-module)?[-.\d]*\.(?:so[.\d]*|dylib|dll)"
)
_HINT = (
    'install one with `pip install "./shadergen[slang]"`, or name a slangc with --slang-compiler'
)
_VERSION_SECONDS = 60


class SlangCompiler(NamedTuple):
    program: str  # either of these two may be empty
    library: str
    identity: str
    places: tuple[str, ...] | None  # that decided it; None for a script


def find_slang(settings: Settings) -> SlangCompiler:
    name = settings.slang_compiler or "slangc"
    searched = [name] if os.path.isabs(name) else list(places_on_path(name))
    program = name if os.path.isabs(name) else next(on_path(name), "")
    if settings.slang_compiler and not os.path.isfile(program):
        raise fault(f"the Slang compiler {display(name)} was not found", hint=_HINT)
    if program and is_script(program):  # it may add flags, and start another program each time
        return SlangCompiler(program, "", digest(_version(program) + file_digest(program)), None)
    if program:
        home = os.path.dirname(os.path.realpath(program))
        folders = [home, *(os.path.join(os.path.dirname(home), lib) for lib in ("lib", "lib64"))]
    elif (spec := importlib.util.find_spec("slangpy")) and spec.submodule_search_locations:
        folders = list(spec.submodule_search_locations)
    else:
        raise fault("no Slang compiler found", hint=_HINT)

    libraries = _libraries(folders)
    compilers = [path for path, part in libraries.items() if part == "-compiler"]
    is_itself = not program or os.path.basename(program).removesuffix(".exe") == "slangc"
    library = compilers[0] if is_itself and len(compilers) == 1 else ""
    if not program and not library:
        raise fault(f"{display(folders[0])} lacks the library of Slang's compiler", hint=_HINT)
    parts = [os.path.realpath(each) for each in (program, *libraries) if each]
    identity = _identity(program, parts, Store(settings.cache_dir))
    return SlangCompiler(program, library, identity, (*searched, *folders, *parts))


def _libraries(folders: Sequence[str]) -> dict[str, str]:
    """Each with the part of its name that tells what it is. Of the links to one, only one."""
    found: dict[str, tuple[str, str]] = {}
    for folder in folders:
        with suppress(OSError):
            for match in filter(None, map(_LIBRARY.fullmatch, sorted(os.listdir(folder)))):
                path = os.path.join(folder, match[0])
                found.setdefault(os.path.realpath(path), (path, match[1]))
    return dict(found.values())


def _identity(program: str, parts: Sequence[str], store: Store) -> str:
    key = key_of(parts, list(map(signature, parts)), folder="compilers")
    if not (identity := store.get(key, str)):
        identity = digest(" ".join([program and _version(program), *map(file_digest, parts)]))
        store.put(key, identity)
    return identity


def _version(program: str) -> str:
    with Scratch() as scratch, suppress(OSError):
        status, said = scratch.run([program, "-v"], _VERSION_SECONDS)
        if status == 0 and said.strip():
            return said
    raise fault(f"{display(program)} does not answer -v as slangc does", hint=_HINT)
