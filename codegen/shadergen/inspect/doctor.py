"""What this machine offers a build and a run."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from typing import Any

from shadergen import __version__
from shadergen.diagnostics import (
    BuildError,
    DeviceError,
    needing_the_run_extra,
    without_credentials,
)
from shadergen.model.settings import Settings
from shadergen.slang.find import find_slang
from shadergen.stats import mesa
from shadergen.storage import seal
from shadergen.store.eviction import cached_files
from shadergen.store.local import Store
from shadergen.store.remote import LastUse, RemoteCache, last_use_key
from shadergen.toolchain.find import find_compiler
from shadergen.toolchain.validators.batch import Unusable, judge
from shadergen.toolchain.validators.find import find_validators

_PROBE = "probe"


def examine(settings: Settings) -> dict[str, Any]:
    """Installs nothing."""
    return {
        "shadergen": __version__,
        "python": sys.version.split()[0],
        "settings": settings.file and str(settings.file),
        "jobs": settings.jobs,
        "compiler": _compiler(settings),
        "slang": _slang(settings),
        "vulkan": _vulkan(),
        "imitated": _imitated(),
        "wgsl_validators": _validators(settings),
        "cache": _cache(settings),
        "remote_cache": _remote(settings) if settings.remote_cache else None,
    }


def _compiler(settings: Settings) -> dict[str, Any]:
    try:
        compiler = find_compiler(settings, say=None)
    except BuildError as error:
        return {"problem": str(error).removeprefix("shadergen: error: ")}
    speed = {"batches": compiler.driver.batches, "library": compiler.library or None}
    return {"path": compiler.path, "version": compiler.version, **speed}


def _slang(settings: Settings) -> dict[str, Any]:
    try:
        found = find_slang(settings)
    except BuildError as error:
        return {"problem": f"{error.diagnostics[0].message}; {error.diagnostics[0].hint}"}
    return {"path": found.program or None, "library": found.library or None}


def _vulkan() -> dict[str, Any]:
    try:
        with needing_the_run_extra():
            from shadergen.runtime.device import list_devices
        return {"devices": list_devices()}
    except DeviceError as error:
        return {"devices": [], "problem": str(error)}


def _imitated() -> dict[str, Any]:
    """The chips whose driver and shim are there, for `stats`."""
    chips = []
    for chip in mesa.CHIPS:
        with suppress(DeviceError):
            mesa.launcher_for(chip)
            chips.append(chip)
    drivers = sorted({mesa.CHIPS[chip].driver for chip in chips})
    return {
        "drivers": drivers,
        "hint": None if len(chips) == len(mesa.CHIPS) else mesa.INSTALL_HINT,
    }


def _validators(settings: Settings) -> list[dict[str, Any]]:
    """Those that a build would try: up to the first that starts."""
    tried = []
    for validator in find_validators(settings.root):
        tried.append({"name": validator.name, "version": validator.version, "path": validator.path})
        try:
            judge(validator, [], settings.limits.compile_seconds)
            break
        except Unusable as error:
            tried[-1]["problem"] = str(error)
    return tried


def _cache(settings: Settings) -> dict[str, Any]:
    folder = settings.cache_dir
    entries = cached_files(folder)
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    return {
        "path": str(folder),
        "files": len(entries),
        "size": sum(size for _, size, _ in entries),
        "limit": settings.cache_size,
        "writable": existing.is_dir() and os.access(existing, os.W_OK),
    }


def _remote(settings: Settings) -> dict[str, Any]:
    """Reads, and unless it is read-only writes, one small file."""
    writes = not settings.remote_read_only
    try:
        with closing(RemoteCache(settings)) as remote:
            remote.ask("read", [(_PROBE,)])
            if writes and remote.is_readable:
                remote.ask("write", [(_PROBE, seal(b"written by shadergen doctor\n"))])
            readable, problem = remote.is_readable, remote.problem
    except BuildError as error:
        readable, problem = False, f"{error.diagnostics[0].message}; {error.diagnostics[0].hint}"
    last = Store(settings.cache_dir, writable=False).get(last_use_key(settings), LastUse)
    folder = settings.remote_cache.removeprefix("file://")
    if "://" not in folder and not os.path.isdir(os.path.expanduser(folder)):
        readable, problem = False, problem or "there is no such folder"
    return {
        "url": without_credentials(settings.remote_cache),
        "readable": readable,
        "writable": writes and not problem,
        "problem": problem or None,
        "last_build": last and last._asdict(),
    }
