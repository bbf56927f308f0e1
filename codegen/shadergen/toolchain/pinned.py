"""The pinned compiler: exact versions from conda-forge, in a folder of the user's."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from shadergen.diagnostics import BuildError, Diagnostic
from shadergen.storage import signature, user_folder

PACKAGES = {"shaderc": "2026.3", "glslang": "16.6.0", "spirv-tools": "2026.4"}
KIND = "glslc"  # its driver
_COMPLETE = ".complete"


def prefix() -> Path:
    return user_folder("data") / "-".join(["compiler", *PACKAGES.values()])


def program(name: str) -> Path:
    return prefix() / (f"Library/bin/{name}.exe" if os.name == "nt" else f"bin/{name}")


def installed() -> Iterator[str]:
    if (prefix() / _COMPLETE).exists() and program("glslc").exists():
        yield str(program("glslc"))


def not_available(problem: str) -> BuildError:
    ways = (
        "Debian, Ubuntu:  sudo apt install glslc",
        "macOS:           brew install shaderc",
        "any system:      the Vulkan SDK, https://vulkan.lunarg.com/sdk/home, with VULKAN_SDK set",
    )
    hint = "install glslc in one of these ways, or run once online with --compiler pinned"
    return BuildError(Diagnostic(problem, notes=ways, hint=hint))


def install(say: Callable[[Diagnostic], None]) -> str:
    from filelock import FileLock

    folder = prefix()
    before = signature(folder / _COMPLETE)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if signature(folder / _COMPLETE) in (None, before):  # else another build just did it
                message = (
                    f"installing the pinned compiler, glslc {PACKAGES['shaderc']}, in {folder}"
                )
                say(Diagnostic(message, severity="note"))
                _download(folder)
    except Exception as error:  # rattler's exceptions share no base class
        reason = re.sub(r"\s+", " ", str(error))[:300]
        raise not_available(f"could not install the pinned compiler: {reason}") from None
    return str(program("glslc"))


def _download(folder: Path) -> None:
    """In a process of its own: the caller may be inside an event loop, as a notebook is."""
    import shutil
    import sys

    from shadergen.workers.programs import Scratch

    shutil.rmtree(folder, ignore_errors=True)
    specs = [f"{name}=={version}" for name, version in PACKAGES.items()]
    specs += ["libjemalloc>=5.3"] if sys.platform == "linux" else []  # for library.py
    command = [sys.executable, str(Path(__file__).with_name("conda_install.py")), str(folder)]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with Scratch() as scratch:
        status, output = scratch.run([*command, *specs], None, env=env)
    if status:
        raise RuntimeError(output.strip() or f"exit status {status}")
    (folder / _COMPLETE).touch()
