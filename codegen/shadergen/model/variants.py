"""Templates, and the variants that params make of them."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import Location, fault

# File ending → stage, as glslang names them.
STAGES = {
    "comp": "compute",
    "vert": "vertex",
    "frag": "fragment",
    "geom": "geometry",
    "tesc": "tessellation_control",
    "tese": "tessellation_evaluation",
    "task": "task",
    "mesh": "mesh",
    "rgen": "ray_generation",
    "rint": "intersection",
    "rahit": "any_hit",
    "rchit": "closest_hit",
    "rmiss": "miss",
    "rcall": "callable",
}
# Every name of a stage → its file ending: the registry's, and those of glslc that differ.
STAGE_NAMES = {
    **{ending: ending for ending in STAGES},
    **{name: ending for ending, name in STAGES.items()},
    "tesscontrol": "tesc", "tesseval": "tese", "raygen": "rgen",
    "intersect": "rint", "anyhit": "rahit", "closest": "rchit",
}  # fmt: skip
HEADER = "header"  # in place of a stage: under a preset, params can make variants of a header
# Parameters that describe a variant's place in the registry rather than its code.
BOOKKEEPING = ("NAME", "VARIANT_NAME", "REGISTER_FOR")
READ_BY_SHADERGEN = (*BOOKKEEPING, "STAGE", "VK_VERSION", "SUBGROUP_SIZE")


class Template(NamedTuple):
    name: str
    path: str
    stage: str
    jinja: bool
    plain: bool = False  # it is as a compiler would take it, and no template at all
    language: str = "glsl"


class Controls(NamedTuple):
    """How a variant is to be compiled, where its params entry or a compiler call says so."""

    macros: Mapping[str, str | None] = {}  # None: not defined
    optimize: str = "default"  # may hold placeholders
    optimize_where: Location | None = None
    registers: bool = True
    debug: bool = False
    target_spv: str = ""
    include_dirs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # passed on to the compiler
    entry: str | None = None  # the function to compile. None: each; "": the compiler's choice
    file: str = ""  # from the params' folder: a ready-made module, or the source of the command
    command: tuple[str, ...] = ()


class Variant(NamedTuple):
    name: str
    template: Template
    params: Mapping[str, Any]
    where: Location
    register_where: Location
    axes: tuple[str, ...] = ()
    controls: Controls = Controls()
    has_params: bool = True
    tags: tuple[str, ...] = ()  # what tells it from the others of its template, in lower case
    features: Mapping[str, bool] = {}  # by their tags


class Registration(NamedTuple):
    op: str
    key: str  # as written
    where: Location


def template_at(path: str, folders: str = "") -> Template:
    """`folders` is what `--names path` puts before the name."""
    name = os.path.basename(path)
    jinja, compute = name.lower().endswith(".glslt"), False
    for ending in (".glslt", ".glsl", ".comp"):
        if name.lower().endswith(ending):
            name, compute = name[: -len(ending)], ending == ".comp"
    stem, _, ending = name.lower().rpartition(".")
    stage = ending if stem and ending in STAGES and not compute else "comp"
    return Template(folders + name, path, stage, jinja)


def shader_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", text)


def read_register_for(value: Any, where: Location) -> list[tuple[str, list[str]]]:
    """Bring every spelling of REGISTER_FOR to a list of (op, keys)."""
    sequence = (list, tuple)
    if value is None:
        return []
    if isinstance(value, dict):
        pairs = list(value.items())
    elif isinstance(value, sequence) and all(isinstance(item, dict) for item in value):
        pairs = [pair for item in value for pair in item.items()]
    elif isinstance(value, sequence) and all(isinstance(item, sequence) for item in value):
        pairs = list(value)
    else:
        pairs = [value]

    result = []
    for pair in pairs:
        op, keys = pair if isinstance(pair, sequence) and len(pair) == 2 else (None, None)
        keys = list(keys) if isinstance(keys, sequence) else [keys]
        named = all(isinstance(key, (str, int)) and not isinstance(key, bool) for key in keys)
        if not (isinstance(op, str) and keys and named):
            raise fault(
                f"cannot understand REGISTER_FOR: {value!r:.200}",
                where,
                "give an op and its keys, as in [conv2d, [catchall]], or null",
            )
        result.append((op, [str(key) for key in keys]))
    return result
