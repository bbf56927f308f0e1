"""The one table of GLSL's scalar types. It lives here because `pack` needs it at run time."""

from __future__ import annotations

import struct

from .record import Record

_PLAIN_PREFIXES = {"float": "", "int": "i", "uint": "u", "bool": "b"}


class Scalar(Record):
    kind: str  # float, int, uint or bool
    bits: int  # in a block
    code: str = ""  # its format character for the `struct` module
    cpp: str = ""

    @property
    def name(self) -> str:
        return self.kind if self.bits == 32 else f"{self.kind}{self.bits}_t"

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def prefix(self) -> str:
        """What stands before `vec` and `mat`: "i" for int, "f16" for float16_t."""
        return _PLAIN_PREFIXES[self.kind] if self.bits == 32 else f"{self.kind[0]}{self.bits}"

    def pack(self, number: float) -> bytes:
        return struct.pack(f"<{self.code}", bool(number) if self.kind == "bool" else number)


SCALARS = {
    scalar.name: scalar
    for scalar in (
        Scalar(kind="float", bits=16, code="e", cpp="std::uint16_t"),  # C++17 has no half
        Scalar(kind="float", bits=32, code="f", cpp="float"),
        Scalar(kind="float", bits=64, code="d", cpp="double"),
        Scalar(kind="int", bits=8, code="b", cpp="std::int8_t"),
        Scalar(kind="uint", bits=8, code="B", cpp="std::uint8_t"),
        Scalar(kind="int", bits=16, code="h", cpp="std::int16_t"),
        Scalar(kind="uint", bits=16, code="H", cpp="std::uint16_t"),
        Scalar(kind="int", bits=32, code="i", cpp="std::int32_t"),
        Scalar(kind="uint", bits=32, code="I", cpp="std::uint32_t"),
        Scalar(kind="int", bits=64, code="q", cpp="std::int64_t"),
        Scalar(kind="uint", bits=64, code="Q", cpp="std::uint64_t"),
        Scalar(kind="bool", bits=32, code="I", cpp="std::uint32_t"),
    )
}
