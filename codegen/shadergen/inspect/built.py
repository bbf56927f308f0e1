"""Reads an output folder back."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Location, display, fault
from shadergen.languages import DEFAULT, LANGUAGES
from shadergen.languages.targets import TARGETS, Target
from shadergen.model.names import MANIFEST, Names
from shadergen.registry.registry import DATA_FILE, Registry

Manifest = dict[str, Any]
_FORMATS = (1,)
_KEYS = {"name", "table", "tuned", "ops", "shaders"}
_SHADER_KEYS = {"template", "stage", "digest", "size", "params", "interface"}


def read_manifest(output: Path) -> Manifest:
    """Takes an output folder, or the path of a manifest."""
    path = output if output.is_file() else output / MANIFEST
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        if (version := manifest["format"]) not in _FORMATS:
            hint = "a newer shadergen wrote it: upgrade"
            raise fault(f"unknown manifest format {version}", Location(str(path)), hint)
        target_of(manifest)
        shaders = manifest["shaders"].values()
        whole = manifest.keys() >= _KEYS and all(each.keys() >= _SHADER_KEYS for each in shaders)
    except OSError:
        message = f"{display(output)} holds no finished build"
        raise fault(message, hint="run `shadergen build`") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise fault("this is not a manifest", Location(str(path)), "run `shadergen build`")
    return manifest


def target_of(manifest: Manifest) -> Target:
    usual = LANGUAGES[manifest.get("language", DEFAULT.name)].targets[0]
    return TARGETS[manifest.get("target", usual.key)]


def open_output(output: Path) -> Registry:
    """The registry, without importing any generated code."""
    path = output / Names(read_manifest(output)["name"]).in_package(DATA_FILE)
    try:
        return Registry(path.read_bytes())
    except (OSError, ImportError):
        hint = "run `shadergen build`, with python among the outputs of --emit"
        raise fault("it is missing or damaged", Location(str(path)), hint) from None


def registrations(manifest: Manifest) -> dict[str, list[tuple[str, str]]]:
    """For each shader, the ops and keys that lead to it."""
    found: dict[str, list[tuple[str, str]]] = {name: [] for name in manifest["shaders"]}
    for op, keys in manifest["table"].items():
        for key, shader in keys.items():
            found[shader].append((op, key))
    return found
