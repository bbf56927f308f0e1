"""The dtypes: the names by which templates and ops choose one of the scalar types."""

from typing import NamedTuple

from shadergen.diagnostics import suggest
from shadergen.registry.scalars import SCALARS, Scalar


class DType(NamedTuple):
    name: str
    kind: str  # float, int or uint
    bits: int

    @property
    def _stored_as(self) -> Scalar:
        return Scalar(kind=self.kind, bits=self.bits)

    @property
    def scalar(self) -> str:
        return self._stored_as.name

    @property
    def numpy(self) -> str:
        return "bool" if self.name == "bool" else f"{self.kind}{self.bits}"

    def vector(self, size: int) -> str:
        return self.scalar if size == 1 else f"{self._stored_as.prefix}vec{size}"

    @property
    def prefix(self) -> str:
        """What stands before `vec`, `image` and `sampler` for 32-bit numbers of this kind."""
        return SCALARS[self.kind].prefix

    @property
    def image_format(self) -> str:
        suffix = {"float": "f", "int": "i", "uint": "ui"}[self.kind]
        return f"rgba{min(self.bits, 32)}{suffix}"

    @property
    def storage_extensions(self) -> list[str]:
        return [f"GL_EXT_shader_{self.bits}bit_storage"] if self.bits < 32 else []

    @property
    def arithmetic_extensions(self) -> list[str]:
        kind = self.kind.removeprefix("u")
        name = f"GL_EXT_shader_explicit_arithmetic_types_{kind}{self.bits}"
        return [name] if self.bits != 32 else []


# dtype → the scalar type that stores it
_SCALAR_OF = {
    "half": "float16_t",
    "float": "float",
    "double": "float64_t",
    "int": "int",
    "uint": "uint",
    **{
        f"{scalar.kind}{scalar.bits}": scalar.name
        for scalar in SCALARS.values()
        if scalar.kind in ("int", "uint")
    },
    "bool": "uint8_t",
}
DTYPES = {
    name: DType(name, SCALARS[scalar].kind, SCALARS[scalar].bits)
    for name, scalar in _SCALAR_OF.items()
}


def dtype(name: str) -> DType:
    if name not in DTYPES:
        raise ValueError(f"unknown dtype {name!r}; {suggest(name, DTYPES)}")
    return DTYPES[name]


def require(extensions: list[str]) -> list[str]:
    return [f"#extension {name} : require" for name in extensions]
