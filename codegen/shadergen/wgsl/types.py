"""WGSL's types, with the sizes and alignments that its specification gives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from shadergen.model.terms import Term, compute

# The names that `registry.scalars` has for them.
SCALARS = {"f32": "float", "f16": "float16_t", "i32": "int", "u32": "uint", "bool": "bool"}
SHAPES: dict[str, tuple[int, ...]] = {
    **{f"vec{count}": (count,) for count in (2, 3, 4)},
    **{f"mat{columns}x{rows}": (columns, rows) for columns in (2, 3, 4) for rows in (2, 3, 4)},
}
_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32"}


class StructMember(NamedTuple):
    name: str
    type: Type
    offset: int
    size: int
    location: int | None


@dataclass(frozen=True, eq=False)
class Type:
    """One with only a name has no layout: a texture, a sampler, a pointer."""

    name: str
    size: int = 0  # without the elements of an array whose length is set at run time
    alignment: int = 0
    scalar: str = ""
    shape: tuple[int, ...] = ()
    element: Type | None = None
    length: Term | None = None  # None if set at run time
    fields: tuple[StructMember, ...] = ()
    is_open: bool = False  # it ends in an array whose length is set at run time
    arguments: tuple[str, ...] = ()  # of a texture

    @property
    def stride(self) -> int:
        """From one to the next in an array."""
        return round_up(self.size, self.alignment)

    @property
    def size_term(self) -> Term:
        if self.element and self.length:
            return compute("mul", self.length, Term(self.element.stride))
        return Term(self.size)


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def numeric(scalar: str, shape: tuple[int, ...] = ()) -> Type:
    width = 2 if scalar == "f16" else 4
    if not shape:
        return Type(scalar, width, width, scalar)
    alignment = width * (2 if shape[-1] == 2 else 4)
    if len(shape) == 1:
        return Type(f"vec{shape[0]}<{scalar}>", width * shape[0], alignment, scalar, shape)
    name = f"mat{shape[0]}x{shape[1]}<{scalar}>"
    return Type(name, alignment * shape[0], alignment, scalar, shape)


def array_of(element: Type, length: Term | None) -> Type:
    size = length.value * element.stride if length else 0
    return Type(
        "array", size, element.alignment, element=element, length=length, is_open=not length
    )


PLAIN_TYPES = {name: numeric(name) for name in SCALARS} | {
    name + suffix: numeric(scalar, shape)
    for name, shape in SHAPES.items()
    for suffix, scalar in _SUFFIXES.items()
    if len(shape) == 1 or suffix in "fh"
}
HALF_TYPES = frozenset(name for name, each in PLAIN_TYPES.items() if each.scalar == "f16")

_DIMS = {"1d": "1D", "2d": "2D", "2d_array": "2DArray", "3d": "3D"}
_CUBES = {"cube": "Cube", "cube_array": "CubeArray", "multisampled_2d": "2DMS"}
# For each texture: its `dim` in the interface, and how many template arguments it takes.
TEXTURES = {
    **{f"texture_{name}": (dim, 1) for name, dim in (_DIMS | _CUBES).items()},
    **{f"texture_storage_{name}": (dim, 2) for name, dim in _DIMS.items()},
    **{
        f"texture_depth_{name}": (dim, 0)
        for name, dim in (_DIMS | _CUBES).items()
        if name not in ("1d", "3d")
    },
    "texture_external": ("2D", 0),
}
SAMPLERS = ("sampler", "sampler_comparison")
_OTHERS = frozenset(("array", "atomic", "buffer", "ptr", *SHAPES, *TEXTURES, *SAMPLERS))


def is_predeclared(name: str) -> bool:
    return name in PLAIN_TYPES or name in _OTHERS
