"""Reads an output folder back."""

from __future__ import annotations

import json
from operator import itemgetter
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Location, display, fault
from shadergen.portable.registry import DATA_FILE, Registry

Manifest = dict[str, Any]
_FORMATS = (1,)
# Each raises KeyError for what is missing.
_PARTS = itemgetter("name", "table", "tuned", "ops")
_SHADER_PARTS = itemgetter("template", "stage", "digest", "size", "params", "interface")


def read_manifest(output: Path) -> Manifest:
    """Takes an output folder, or the path of a manifest."""
    path = output if output.is_file() else output / "manifest.json"
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        version = manifest["format"]
        if version in _FORMATS:
            _PARTS(manifest)
            list(map(_SHADER_PARTS, manifest["shaders"].values()))
    except OSError:
        message = f"{display(output)} holds no finished build"
        raise fault(message, hint="run `shadergen build`") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise fault(
            "this is not a manifest", Location(str(path)), "run `shadergen build`"
        ) from None
    if version not in _FORMATS:
        hint = "a newer shadergen wrote it: upgrade"
        raise fault(f"unknown manifest format {version}", Location(str(path)), hint)
    return manifest


def open_output(output: Path) -> Registry:
    """The registry, without importing any generated code."""
    manifest = read_manifest(output)
    path = output / manifest["name"] / DATA_FILE
    try:
        return Registry(path.read_bytes())
    except (OSError, ImportError):
        raise fault(
            "it is missing or damaged", Location(str(path)), "run `shadergen build`"
        ) from None


def registrations(manifest: Manifest) -> dict[str, list[tuple[str, str]]]:
    """For each shader, the ops and keys that lead to it."""
    found: dict[str, list[tuple[str, str]]] = {name: [] for name in manifest["shaders"]}
    for op, keys in manifest["table"].items():
        for key, shader in keys.items():
            found[shader].append((op, key))
    return found
