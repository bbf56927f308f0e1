"""Which of the measured winners still hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shadergen.diagnostics import Report
from shadergen.model.shaders import Shader
from shadergen.tuning.entry import Tuned


def current_tuning(
    tuned: Sequence[Tuned],
    shaders: Mapping[str, Shader],
    table: Mapping[str, Mapping[str, str]],
    pruned: bool,
    report: Report,
) -> tuple[Tuned, ...]:
    """`pruned` says that `--only` left shaders out, so that a missing one is no news."""
    kept = {}
    for entry in tuned:
        if entry.shader not in shaders or entry.op not in table:
            if pruned:
                continue
            what = "its shader or op is gone"
        elif shaders[entry.shader].digest != entry.digest:
            what = f"{entry.shader} has changed"
        elif not _reference_stands(entry, shaders, table[entry.op], pruned):
            what = f"{entry.reference}, whose results it matched, has changed"
        else:
            kept[entry.op, entry.device, entry.key] = entry
            continue
        message = f"the tuning of '{entry.op}' for {entry.device} is dropped: {what}"
        report.warn(message, entry.where, f"run `shadergen tune {entry.op}` on that device again")
    return tuple(kept[key] for key in sorted(kept))


def _reference_stands(
    entry: Tuned, shaders: Mapping[str, Shader], keys: Mapping[str, str], pruned: bool
) -> bool:
    """Whether the shader that the winner was checked against is unchanged, and still registered.

    Without this, a fix to the registered shader would have no effect on the tuned device.
    """
    if entry.reference not in shaders:
        return pruned or not entry.reference
    same = shaders[entry.reference].digest == entry.reference_digest
    return same and entry.reference in keys.values()
