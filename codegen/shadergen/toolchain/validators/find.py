"""Finds the validators without starting any, since every build of WGSL asks."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shadergen.storage import digest, read_or_none, signature

HOW_TO_GET = "run `npm install webgpu` for Dawn, which finds more, or `pip install wgpu`"
_HERE = Path(__file__).parent


class Validator(NamedTuple):
    name: str
    version: str
    path: str  # of its package
    command: tuple[str, ...]  # takes two more arguments: the files of the batch and the verdicts
    identity: str


def find_validators(project: Path) -> list[Validator]:
    """The best first. One that is installed may still fail to start."""
    return [each for each in (_dawn(project), _wgpu()) if each]


def _dawn(project: Path) -> Validator | None:
    node = shutil.which("node")
    if not node:
        return None
    node = os.path.abspath(node)
    for package in (folder / "webgpu" for folder in _module_folders(project, node)):
        try:
            about = json.loads(read_or_none(package / "package.json") or b"")
            version, main = str(about["version"]), str(package / about.get("main", "index.js"))
        except (ValueError, LookupError, TypeError):
            continue
        identity = digest(repr([version, main, signature(main), signature(node)]))
        command = (node, str(_HERE / "dawn_worker.mjs"), main)
        return Validator("Dawn", version, str(package), command, identity)
    return None


def _module_folders(project: Path, node: str) -> Iterator[Path]:
    yield from (folder / "node_modules" for folder in (project, *project.parents))
    listed = os.environ.get("NODE_PATH", "").split(os.pathsep)
    yield from (Path(folder).absolute() for folder in listed if folder)
    # Where `npm install -g` puts packages. Asking npm would take longer than validating.
    prefixes = [os.environ.get(name) for name in ("NPM_CONFIG_PREFIX", "npm_config_prefix")]
    if os.name == "nt":
        prefixes += [os.path.join(os.environ.get("APPDATA", ""), "npm"), os.path.dirname(node)]
    else:
        prefixes += [str(Path(each).parent.parent) for each in (node, os.path.realpath(node))]
        prefixes += ["/usr/local"] if node == "/usr/bin/node" else []
    inner = "node_modules" if os.name == "nt" else "lib/node_modules"
    yield from (Path(prefix, inner).absolute() for prefix in prefixes if prefix)


def _wgpu() -> Validator | None:
    spec = importlib.util.find_spec("wgpu")
    if not spec or not spec.origin:
        return None
    package = Path(spec.origin).parent
    installed = (
        each.stem.removeprefix("wgpu-") for each in package.parent.glob("wgpu-*.dist-info")
    )
    version = max(installed, default="")
    identity = digest(repr([version, spec.origin, signature(spec.origin)]))
    command = (sys.executable, str(_HERE / "wgpu_worker.py"), str(package.parent))
    return Validator("wgpu", version, str(package), command, identity)
