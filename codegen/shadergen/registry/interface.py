"""What a shader asks of its host, as declared."""

from __future__ import annotations

from .members import Member, padded_size
from .record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


__all__ = ["Binding", "Interface", "Member", "SpecConstant", "Variable", "read_interface"]


class Binding(Record):
    set: int
    binding: int
    name: str  # of the variable, or else of the block
    type: str
    access: str  # read, write or read_write
    count: int = 1  # descriptors; 0 for an array without a length
    block: str = ""
    size: int = 0
    members: tuple[Member, ...] = ()
    dim: str = ""  # of an image: 1D, 2D, 3D, Cube, 2DArray, ...
    format: str = ""  # of a storage image: rgba32f, ...
    scalar: str = ""  # of an image's texels: float, int or uint
    count_formula: str = ""  # see `sizes`; empty if no specialization constant sets the count

    def count_at(self, values: Mapping[int, Any]) -> int:
        """The count with these specialization constants, by id; the others have their defaults."""
        return _size_at(self.count_formula, values, self.count)

    @property
    def names(self) -> tuple[str, ...]:
        """All that a host may call it: the variable, the block, and an only member."""
        only = self.members[0].name if len(self.members) == 1 else ""
        field = self.name.rpartition(".")[2]  # of a parameter block in Slang
        return tuple(name for name in dict.fromkeys((self.name, self.block, only, field)) if name)

    def pack(self, /, **values: Any) -> bytes:
        """The bytes of this block, given a value for each member."""
        from .pack import pack

        return pack(self.members, values, self.name).ljust(self.size, b"\0")


class SpecConstant(Record):
    name: str  # empty for a workgroup size
    id: int
    type: str
    default: bool | int | float


class Variable(Record):
    """An input or output of a graphics stage."""

    location: int
    name: str
    type: str  # as in GLSL: "vec3", "mat4", "float[2]"
    component: int = 0


class ArrayBound(Record):
    """A part of a block that specialization constants size, and the bytes that it has room for."""

    name: str  # of the array that makes it grow: "Block.member"
    formula: str  # see `sizes`
    most: int


class Interface(Record):
    bindings: tuple[Binding, ...]
    push_constants: tuple[Member, ...]
    spec_constants: tuple[SpecConstant, ...]
    local_size: tuple[int, ...]
    local_size_ids: tuple[int | None, ...]
    shared_memory: int
    required_features: tuple[str, ...]
    required_limits: tuple[tuple[str, int], ...]
    required_extensions: tuple[str, ...] = ()
    # A required feature or extension → the other names, of either kind, that serve as well.
    alternatives: Mapping[str, tuple[str, ...]] = {}
    inputs: tuple[Variable, ...] = ()
    outputs: tuple[Variable, ...] = ()
    shared_memory_formula: str = ""  # see `sizes`; empty if the size is fixed
    entry_points: tuple[str, ...] = ("main",)
    array_bounds: tuple[ArrayBound, ...] = ()

    def __hash__(self) -> int:
        """Cheap, since a build keys its caches by interfaces and these names tell most apart."""
        return hash((*[(b.name, b.type, b.format) for b in self.bindings], self.required_features))

    @property
    def push_constant_size(self) -> int:
        return padded_size(self.push_constants)

    def shared_memory_at(self, values: Mapping[int, Any]) -> int:
        """The bytes with these specialization constants, by id; the others have their defaults."""
        return _size_at(self.shared_memory_formula, values, self.shared_memory)


def _size_at(formula: str, values: Mapping[int, Any], default: int) -> int:
    if not formula or not values:
        return default
    from .sizes import evaluate

    return evaluate(formula, values)


def _fields(data: dict[str, Any]) -> dict[str, Any]:
    fields = {key: tuple(value) if type(value) is list else value for key, value in data.items()}
    if isinstance(data.get("default"), str):  # inf or nan
        fields["default"] = float(data["default"])
    if "members" in data:
        fields["members"] = tuple([Member(**_fields(item)) for item in data["members"]])
    return fields


def read_interface(data: dict[str, Any]) -> Interface:
    fields = _fields(data)
    kinds = {
        "bindings": Binding,
        "push_constants": Member,
        "spec_constants": SpecConstant,
        "inputs": Variable,
        "outputs": Variable,
        "array_bounds": ArrayBound,
    }
    for key, kind in kinds.items():
        fields[key] = tuple([kind(**_fields(item)) for item in data.get(key, ())])
    fields["required_limits"] = tuple(map(tuple, data["required_limits"]))
    fields["alternatives"] = {k: tuple(v) for k, v in data.get("alternatives", {}).items()}
    return Interface(**fields)
