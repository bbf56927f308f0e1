"""Imports the `vulkan` package, with a loader from outside the system's search path if need be."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def fallback_loaders(platform: str, environment: Mapping[str, str]) -> list[Path]:
    """macOS does not search Homebrew's folder, which is /opt/homebrew on Apple Silicon."""
    if platform != "darwin":
        return []
    chosen = [environment.get("VULKAN_SDK"), environment.get("HOMEBREW_PREFIX")]
    prefixes = [*filter(None, chosen), "/opt/homebrew", "/usr/local"]
    return [Path(prefix, "lib", "libvulkan.1.dylib") for prefix in prefixes]


def import_vulkan() -> Any:
    """Raises ModuleNotFoundError without the package, and OSError without a loader."""
    try:
        return importlib.import_module("vulkan")
    except OSError:
        for path in fallback_loaders(sys.platform, os.environ):
            with suppress(OSError):  # missing, or built for another processor
                return _import_with(path)
        raise


class _Redirected:
    """A cffi interface that opens one library, whichever is asked for."""

    def __init__(self, ffi: Any, path: Path) -> None:
        self._ffi, self._path = ffi, path

    def dlopen(self, name: str) -> Any:
        return self._ffi.dlopen(str(self._path))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)


def _import_with(path: Path) -> Any:
    # The package opens the loader by bare names as it is imported, and takes no path. Its
    # interface lives in a module of its own, which the failed import has left behind.
    declarations: Any = importlib.import_module("vulkan._vulkancache")
    ffi = declarations.ffi
    declarations.ffi = _Redirected(ffi, path)
    try:
        package: Any = importlib.import_module("vulkan")
    finally:
        declarations.ffi = ffi
    package.ffi = package._vulkan.ffi = ffi
    return package
