"""Which measured case is nearest to some sizes. Its twin is `remoteness` in the generated C++."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

_FRACTION_BITS = 16


def logarithm(size: int) -> int:
    """log2(2 * size), in 65,536ths. So 0 counts as one half, and so does anything below it."""
    if size < 1:
        return 0
    result = size.bit_length()
    mantissa = (size << 32) >> result  # from 1 to 2, with 31 bits after the point
    for _ in range(_FRACTION_BITS):
        mantissa = mantissa * mantissa >> 31
        bit = mantissa >> 32
        result, mantissa = 2 * result + bit, mantissa >> bit
    return result


def nearest_first(
    cases: Iterable[tuple[Mapping[str, int], Sequence[str]]], sizes: Mapping[str, int]
) -> list[str]:
    """The shaders of each case that shares a name with `sizes`. Equal cases keep their order."""
    asked = {name: logarithm(size) for name, size in sizes.items()}
    ranked = []
    for measured, shaders in cases:
        gaps = [abs(logarithm(measured[name]) - asked[name]) for name in measured if name in asked]
        if gaps:
            ranked.append(((-len(gaps), sum(gaps)), shaders))
    ranked.sort(key=lambda pair: pair[0])
    return [shader for _, shaders in ranked for shader in shaders]


def read_sizes(sizes: Mapping[str, int | None]) -> dict[str, int]:
    """Without those that are None, which is a size that is not known yet."""
    from operator import index

    try:
        return {name: index(size) for name, size in sizes.items() if size is not None}
    except (TypeError, AttributeError):
        raise TypeError(f"sizes must map names to whole numbers, not be {sizes!r}") from None
