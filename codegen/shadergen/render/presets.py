"""The variables that a template sees under each preset."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from shadergen.diagnostics import nearest
from shadergen.model.settings import Settings
from shadergen.model.values import fresh
from shadergen.render import executorch, helpers, pytorch

_VARIABLES = {
    "default": helpers.HELPERS,
    "executorch": executorch.VARIABLES,
    "pytorch": pytorch.VARIABLES,
}
_PER_VARIANT = {"executorch": ("macro_define", "YAML_SRC_FULLPATH"), "pytorch": ("FORMAT",)}


def global_variables(settings: Settings) -> dict[str, Any]:
    always = {"precision": "highp", "format": "rgba32f"}
    return {**always, **_VARIABLES[settings.preset], **settings.defines}


def variables_for(
    settings: Settings, shared: Mapping[str, Any], params: Mapping[str, Any], params_file: str = ""
) -> dict[str, Any]:
    """The variables of one rendering. Counters start anew, and nothing in them is shared."""
    variables = {"REGISTER_FOR": None, **shared, **params}
    for name, value in variables.items():
        if isinstance(value, (list, dict, tuple)):
            variables[name] = fresh(value)
    if settings.preset == "default":
        variables.setdefault("next_binding", helpers.BindingCounter())
    elif settings.preset == "pytorch":
        variables["FORMAT"] = pytorch.image_format(variables, shared)
    else:
        variables["macro_define"] = executorch.macro_definer(dict(variables))
        variables["YAML_SRC_FULLPATH"] = params_file
        lowered = settings.drop_in and settings.drop_in.auto_use_mediump
        if lowered and variables["PRECISION"] == "highp" and executorch.is_all_half(variables):
            variables["PRECISION"] = "mediump"
    return variables


def preset_hint(name: str, known: Collection[str]) -> str:
    """For an unknown name that a preset defines."""
    owners = [
        preset for preset, extra in _PER_VARIANT.items() if name in (*_VARIABLES[preset], *extra)
    ]
    if not owners:
        return ""
    hint = f"this name comes with {' or '.join(f'--preset {owner}' for owner in owners)}"
    near = nearest(name, known, cutoff=0.8)
    return f"{hint}; or did you mean '{near}'?" if near else hint
