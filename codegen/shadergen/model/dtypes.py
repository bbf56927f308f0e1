"""The one table of element types, from which every helper and check derives."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import suggest

_PREFIXES = {"float": "", "int": "i", "uint": "u"}


class DType(NamedTuple):
    name: str
    kind: str  # float, int or uint
    bits: int
    numpy: str

    @property
    def scalar(self) -> str:
        return self.kind if self.bits == 32 else f"{self.kind}{self.bits}_t"

    def vector(self, size: int) -> str:
        if size == 1:
            return self.scalar
        return f"{self.prefix if self.bits == 32 else f'{self.kind[0]}{self.bits}'}vec{size}"

    @property
    def prefix(self) -> str:
        """What stands before `vec`, `image` and `sampler` for this kind of number."""
        return _PREFIXES[self.kind]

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


DTYPES = {
    entry.name: entry
    for entry in [
        DType("half", "float", 16, "float16"),
        DType("float", "float", 32, "float32"),
        DType("double", "float", 64, "float64"),
        DType("int", "int", 32, "int32"),
        DType("uint", "uint", 32, "uint32"),
        *(
            DType(f"{kind}{bits}", kind, bits, f"{kind}{bits}")
            for bits in (8, 16, 32, 64)
            for kind in ("int", "uint")
        ),
        DType("bool", "uint", 8, "bool"),
    ]
}


def dtype(name: str) -> DType:
    if name not in DTYPES:
        raise ValueError(f"unknown dtype {name!r}; {suggest(name, DTYPES)}")
    return DTYPES[name]


def require(extensions: list[str]) -> list[str]:
    return [f"#extension {name} : require" for name in extensions]
