"""JSON Schemas for editors, from the tables of keys that the build reads.

They know keys and simple choices. What a value means is left to the build.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from shadergen.inputs import axes, params
from shadergen.inputs.profiles import PROFILE_KEYS
from shadergen.inputs.settings import STATS
from shadergen.languages import CHOICES
from shadergen.model.dtypes import DTYPES
from shadergen.model.settings import SETTINGS, Limits, Setting
from shadergen.ops import reading
from shadergen.presets import PRESETS

Schema = dict[str, Any]
_MAPPING, _LIST = ["object", "null"], ["array", "null"]  # YAML reads an empty one as null


def _only(keys: Iterable[str], **shapes: Schema) -> Schema:
    """If the value is a mapping, it has no other keys."""
    return {"properties": {key: shapes.get(key, {}) for key in keys}, "additionalProperties": False}


def _record(keys: Iterable[str], **shapes: Schema) -> Schema:
    return {"type": _MAPPING, **_only(keys, **shapes)}


def _each(value: Schema) -> Schema:
    return {"type": _MAPPING, "additionalProperties": value}


def _items(item: Schema) -> Schema:
    return {"type": _LIST, "items": item}


def _params() -> Schema:
    combination = _record(axes.COMBINATION_KEYS, combos=_items(_record(axes.COMBO_KEYS)))
    forall = _each(_items(_only(axes.ITEM_KEYS)))
    forall["patternProperties"] = {f"^{axes.COMBINATION}$": combination}
    variants = _items({"type": _MAPPING, "properties": {params.FORALL: forall}})
    shapes = {
        params.DEFAULTS: {"type": _MAPPING},
        params.FORALL: forall,
        "shader_variants": variants,
        "parameter_values": variants,
        "derived": {"type": _MAPPING},
        "debug": {"type": "boolean"},
        **{key: {"type": _LIST} for key in ("features", "include_dirs", "flags", "command")},
    }
    return _each(_record(params.ENTRY_KEYS, **shapes))


def _ops() -> Schema:
    types: Schema = {"enum": list(reading.ATTR_TYPES)}
    step = {"shaders": _each(_record(reading.RULE_KEYS))}
    shapes = {
        **step,
        **{key: _each({"type": "string"}) for key in ("inputs", "outputs", "temporaries")},
        "attrs": _each({"anyOf": [types, _record(reading.ATTR_KEYS, type=types)]}),
        "steps": _items(_record(("op", *reading.STEP_KEYS), **step)),
        "draw": _each(_only(reading.DRAW_KEYS)),
        "tolerance": _record(DTYPES),
    }
    return _each(_record(reading.OP_KEYS, **shapes))


def _setting(setting: Setting) -> Schema:
    if isinstance(setting.reader, range):
        return {"type": "integer", "minimum": setting.reader[0], "maximum": setting.reader[-1]}
    if isinstance(setting.reader, tuple):
        return {"enum": list(setting.reader)}
    language = {"enum": list(CHOICES)}
    known: dict[str, Schema] = {
        "switch": {"type": "boolean"},
        "preset": {"enum": list(PRESETS)},
        "languages": {"anyOf": [language, _items(language)]},
        "limits": _record(Limits._fields),
        "stats": _record(STATS),
        "profiles": _each(_only(PROFILE_KEYS)),
    }
    return known.get(setting.reader, {})


def _settings() -> Schema:
    shapes = {
        spelling: {**_setting(setting), **({"description": setting.help} if setting.help else {})}
        for name, setting in SETTINGS.items()
        for spelling in (name, name.replace("_", "-"))
    }
    return _record(shapes, **shapes)


SCHEMAS = {"params": _params, "ops": _ops, "settings": _settings}


def schema_text(kind: str) -> str:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"shadergen {kind}"}
    return json.dumps({**head, **SCHEMAS[kind]()}, indent=1) + "\n"
