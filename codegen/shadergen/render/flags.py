"""The compiler's flags for a variant: its stage, its targets, and how it is optimized."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from shadergen.diagnostics import fault, suggest
from shadergen.languages.directives import continues_comments, directives
from shadergen.model.jobs import Flags, Staged
from shadergen.model.settings import OPTIMIZE_LEVELS, TARGET_ENVS, Settings
from shadergen.model.variants import STAGE_NAMES, STAGES, Variant
from shadergen.presets import Preset

_NEED_VULKAN_1_2 = {"task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"}
_PRAGMA = re.compile(r"shader_stage[ \t]*\([ \t]*(\w+)")


def flags_for(
    variant: Variant, optimize: str, files: Sequence[Staged], settings: Settings, preset: Preset
) -> Flags:
    """`files` are the source and then its headers."""
    values = {**settings.defines, **variant.params}
    stage, possible = variant.template.stage, [variant.template.stage]
    if preset.reads_stage or variant.template.plain:
        stage, possible = _stage(variant, values, files)
    flags = asked_flags(variant, optimize, settings)
    needs_more = not flags.target_spv and _NEED_VULKAN_1_2.intersection(possible)
    target = flags.target_env or ("vulkan1.2" if needs_more else preset.target_env)
    return flags._replace(stage=stage, target_env=target)


def asked_flags(variant: Variant, optimize: str, settings: Settings) -> Flags:
    """What its params and the settings say, in any language."""
    controls, target = variant.controls, settings.target_env or ""
    if optimize not in (*OPTIMIZE_LEVELS, "default"):
        hint = f"give {', '.join(OPTIMIZE_LEVELS)} or default"
        raise fault(f"unknown optimize level '{optimize}'", controls.optimize_where, hint)
    version = variant.params.get("VK_VERSION", settings.defines.get("VK_VERSION"))
    if version is not None:
        target = "vulkan" + str(version).removeprefix("vulkan")
        if target not in TARGET_ENVS:
            raise fault(
                f"unknown VK_VERSION '{version}'", variant.where, "give one from 1.0 to 1.4"
            )
    return Flags(
        stage="",
        target_env=target,
        optimize=settings.optimize if optimize == "default" else optimize,
        debug=settings.debug or controls.debug,
        target_spv=controls.target_spv or settings.target_spv or "",
        extra=" ".join(controls.flags),
    )


def subgroup_size_for(variant: Variant, settings: Settings) -> int:
    text = str(variant.params.get("SUBGROUP_SIZE", settings.defines.get("SUBGROUP_SIZE")) or 0)
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise fault(f"SUBGROUP_SIZE must be a whole number, not '{text}'", variant.where)
    return max(int(text), 0)


def _stage(
    variant: Variant, values: Mapping[str, Any], files: Sequence[Staged]
) -> tuple[str, list[str]]:
    """The stage, or none where only the preprocessor can tell; and all that it may be."""
    if values.get("STAGE") is not None:
        stage = STAGE_NAMES.get(str(values["STAGE"]).lower(), "")
        if not stage:
            hint = suggest(values["STAGE"], STAGE_NAMES) or f"known: {', '.join(STAGES)}"
            raise fault(f"unknown STAGE '{values['STAGE']}'", variant.where, hint)
        return stage, [stage]
    named, certain = [], False
    for file in (each for each in files if "shader_stage" in each.text.replace("\\\n", "")):
        unconditional = file is files[0]
        for each in directives(file.text, continues_comments(files[0].text)):
            unconditional = unconditional and not each.name.startswith("if")
            if each.name == "pragma" and (pragma := _PRAGMA.match(each.rest)):
                named.append(STAGE_NAMES.get(pragma[1], ""))
                certain = unconditional
    if not named:
        return variant.template.stage, [variant.template.stage]
    return named[0] if len(named) == 1 and certain else "", named
