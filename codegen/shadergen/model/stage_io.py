"""Whether one stage gives what the next one reads."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from shadergen.registry.interface import Variable
from shadergen.registry.scalars import SCALARS

_TYPE = re.compile(r"(\w*?)(?:vec(\d)|mat(\d)(?:x(\d))?)?((?:\[\d*\])*)")
_BY_PREFIX = {each.prefix: each for each in SCALARS.values()} | {"d": SCALARS["float64_t"]}

Cells = dict[tuple[int, int], str]  # the scalar type at each location and component, without a sign


def mismatches(
    outputs: Sequence[Variable], inputs: Sequence[Variable], same_types: bool
) -> Iterator[tuple[Variable, Variable | None]]:
    """Each input that is not fed, with the output in its place.

    Vulkan lets an input take a part of a longer vector. WebGPU wants the `same_types`.
    """
    if same_types:
        by_location = {each.location: each for each in outputs}
        for each in inputs:
            if not (given := by_location.get(each.location)) or given.type != each.type:
                yield each, given
        return
    written = {cell: (kind, each) for each in outputs for cell, kind in _cells(each).items()}
    structs = [each.location for each in outputs if not _cells(each)]
    for each in inputs:
        for cell, kind in _cells(each).items():
            is_known = cell in written or not any(start <= cell[0] for start in structs)
            if is_known and written.get(cell, ("",))[0] != kind:
                near = (output for at, (_, output) in written.items() if at[0] == cell[0])
                yield each, written[cell][1] if cell in written else next(near, None)
                break


def _cells(variable: Variable) -> Cells:
    """None of a struct, whose members are not known."""
    match = _TYPE.fullmatch(variable.type)
    if not match:
        return {}
    start, length, columns, rows, arrays = match.groups()
    scalar = (_BY_PREFIX if length or columns else SCALARS).get(start)
    if not scalar:
        return {}
    width = int(length or rows or columns or 1) * (2 if scalar.bits == 64 else 1)
    count = int(columns or 1) * math.prod(map(int, re.findall(r"\d+", arrays)))
    step = -(-width // 4)
    places = (
        4 * (variable.location + step * each) + variable.component + part
        for each in range(min(count, 256))
        for part in range(width)
    )
    return {divmod(place, 4): scalar.name.removeprefix("u") for place in places}


def describe(reader: str, variable: Variable, writer: str, given: Variable | None) -> str:
    what = f"{given.type} {given.name}".strip() if given else "nothing"
    read = f"{variable.type} {variable.name}".strip()
    return f"{reader} reads {read} at location {variable.location}, where {writer} writes {what}"
