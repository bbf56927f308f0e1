"""The members of a uniform, storage or push constant block."""

from __future__ import annotations

from .record import Record


class Member(Record):
    """A member of a block. `size` is 0 for an array whose length is set at run time."""

    name: str
    type: str  # the GLSL type of one element: "vec3", or a struct's name
    offset: int
    size: int
    scalar: str = ""  # the type of one number: "float"; empty for a struct
    shape: tuple[int, ...] = ()  # (), (components,) or (columns, rows)
    array: tuple[int, ...] = ()  # lengths, outermost first; 0 if set at run time
    array_strides: tuple[int, ...] = ()
    matrix_stride: int = 0
    row_major: bool = False
    members: tuple[Member, ...] = ()


def padded_size(members: tuple[Member, ...]) -> int:
    """Up to the end of the last member, in the whole words that Vulkan transfers."""
    end = max((member.offset + member.size for member in members), default=0)
    return (end + 3) // 4 * 4
