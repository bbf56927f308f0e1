"""Each driver's own names for our figures. Their units are the driver's."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.stats.model import FIGURES, Raw

# By the start of Vulkan's driverName, in the order of FIGURES.
_NAMES = {
    "radv": ("VGPRs", "Spilled VGPRs", "Subgroups per SIMD", "Instructions"),
    "turnip": ("Registers used", "STP Count", "Max Waves Per Core", "Instruction Count"),
    "honeykrisp": ("GPRs", "Spills", "Threads", "Instructions"),
    "nvk": ("Number of GPRs", "Spills to memory", "Max warps/SM", "Instruction count"),
}


def figures(driver: str, raw: Raw) -> dict[str, int]:
    """Those that it has."""
    names = _NAMES.get(driver.lower().partition(" ")[0], ())
    return {ours: int(raw[own]) for ours, own in zip(FIGURES, names, strict=False) if own in raw}


def scratch_of(raw: Mapping[str, float]) -> int:
    """The memory for a local array that is not in registers. RADV and NVK call that no spill."""
    return int(raw.get("Scratch size", raw.get("SLM size", 0)))
