"""A new project, from the files in starter/."""

from __future__ import annotations

import json
import keyword
import os
import re
import sys
from importlib import metadata
from pathlib import Path

from shadergen.diagnostics import display, fault, some
from shadergen.inspect.schemas import schema_text
from shadergen.transaction import Transaction

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "MANIFEST.in": "MANIFEST",
    ".gitignore": "gitignore",
    "templates/scale.glslt": "scale.glslt",
    "params/scale.yaml": "scale.yaml",
    "params/scale.ops.yaml": "scale.ops.yaml",
    "params/reference.py": "reference.py",
    "src/@PACKAGE@/__init__.py": "package.py",
    "tests/test_scale.py": "test_scale.py",
}
_SCHEMAS = {f".schemas/{kind}.json": kind for kind in ("params", "ops")}


def create(folder: Path) -> list[str]:
    """Write the files, and give their names. Nothing that exists is overwritten."""
    package = re.sub(r"[^a-z0-9]+", "_", folder.resolve().name.lower()).strip("_")
    taken = keyword.iskeyword(package) or package in (*sys.stdlib_module_names, "shadergen", "test")
    if taken or not package[:1].isalpha():
        package = f"kernels_{package}".rstrip("_")
    names = {name.replace("@PACKAGE@", package): source for name, source in _FILES.items()}
    if existing := [name for name in (*names, *_SCHEMAS) if os.path.lexists(folder / name)]:
        message = f"{display(folder)} already has {some(existing)}"
        raise fault(message, hint="name a new or an empty folder")
    requirement = json.dumps(_requirement())
    files = {}
    for name, source in names.items():
        text = (Path(__file__).with_name("starter") / f"{source}.in").read_text("utf-8")
        text = text.replace("@PACKAGE@", package).replace("@SHADERGEN@", requirement)
        files[folder / name] = text.encode()
    files |= {folder / name: schema_text(kind).encode() for name, kind in _SCHEMAS.items()}
    with Transaction() as transaction:
        transaction.write(files)
    return [*names, *_SCHEMAS]


def _requirement() -> str:
    """Where this shadergen came from. Its bare name would ask PyPI, which does not have it."""
    try:
        origin = json.loads(metadata.distribution("shadergen").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    url = origin.get("url", "file:///path/to/shadergen")
    if vcs := origin.get("vcs_info"):
        # pip before 24 refuses a git URL without a host.
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    return f"shadergen @ {url}"
