"""What is asked of a GPU, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from shadergen.registry.device import DeviceProfile

Raw = dict[str, int | float]  # a driver's figures, by its own names

MEASURED, LACKING, REFUSED, FAILED = "measured", "lacking", "refused", "failed"
DEFAULT = "default"  # where a constant comes from, if not from an op, a flag or the settings
FIGURES = ("registers", "spills", "occupancy", "instructions")


class ConstantsRefused(Exception):
    """The shader or the GPU cannot take these values."""


class GpuFacts(NamedTuple):
    profile: DeviceProfile
    driver: str
    version: str
    build: str  # the driver's own name for all that decides its code
    gives_figures: bool


class Specialization(NamedTuple):
    """A shader with a value for each of its specialization constants."""

    shader: str
    constants: dict[str, Any]
    sources: dict[str, str]  # of each constant
    by_id: dict[int, Any]  # those that are not at their defaults


class Measurement(NamedTuple):
    shader: str
    gpu: str
    driver: str  # with its version
    constants: Mapping[str, Any]
    constants_from: Mapping[str, str]
    status: str
    problem: str = ""
    registers: int | None = None
    spills: int | None = None
    occupancy: int | None = None
    instructions: int | None = None
    raw: Mapping[str, int | float] = {}

    @property
    def label(self) -> str:
        """The shader, with the constants that were set."""
        given = sorted(n for n, source in self.constants_from.items() if source != DEFAULT)
        return " ".join([self.shader, *(f"{n}={str(self.constants[n]).lower()}" for n in given)])

    @property
    def rank(self) -> tuple[Any, ...]:
        """The worst comes first, and what was not compiled last."""
        order = (FAILED, MEASURED, REFUSED, LACKING).index(self.status)
        costs = (-(self.spills or 0), self.occupancy or 0, -(self.registers or 0))
        return order, *costs, -(self.instructions or 0), self.label


def shader_of(label: str) -> str:
    return label.partition(" ")[0]
