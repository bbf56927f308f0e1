"""Templates, and the variants that params make of them."""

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
HEADER = "header"  # in place of a stage: under a preset, params can make variants of a header
# Parameters that describe a variant's place in the registry rather than its code.
BOOKKEEPING = ("NAME", "VARIANT_NAME", "REGISTER_FOR")


class Template(NamedTuple):
    name: str
    path: str
    stage: str
    jinja: bool


class Variant(NamedTuple):
    name: str
    template: Template
    params: Mapping[str, Any]
    where: Location
    register_where: Location
    axes: tuple[str, ...] = ()


class Registration(NamedTuple):
    op: str
    key: str  # as written
    where: Location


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
