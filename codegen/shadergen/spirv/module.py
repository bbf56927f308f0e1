"""Reads the declarations of a SPIR-V module. The numbers are those of the specification."""

from __future__ import annotations

import operator
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

MAGIC = b"\x03\x02\x23\x07"
HEADER_WORDS = 5


class Op:
    NAME, MEMBER_NAME, ENTRY_POINT, EXECUTION_MODE, CAPABILITY = 5, 6, 15, 16, 17
    BOOL, INT, FLOAT, VECTOR, MATRIX, IMAGE, SAMPLER, SAMPLED_IMAGE = range(20, 28)
    ARRAY, RUNTIME_ARRAY, STRUCT, POINTER, ACCELERATION_STRUCTURE = 28, 29, 30, 32, 5341
    TRUE, FALSE, CONSTANT, COMPOSITE, NULL = 41, 42, 43, 44, 46
    SPEC_TRUE, SPEC_FALSE, SPEC_CONSTANT, SPEC_COMPOSITE, SPEC_OP = range(48, 53)
    FUNCTION, FUNCTION_END, VARIABLE, TEXEL_POINTER, LOAD = 54, 56, 59, 60, 61
    ACCESS_CHAIN, IN_BOUNDS_ACCESS_CHAIN, POINTER_ACCESS_CHAIN = 65, 66, 67
    DECORATE, MEMBER_DECORATE, EXECUTION_MODE_ID = 71, 72, 331
    EXTRACT_DYNAMIC, COMPOSITE_EXTRACT, I_ADD = 77, 81, 128


class Decoration:
    SPEC_ID, BUFFER_BLOCK, ROW_MAJOR, ARRAY_STRIDE, MATRIX_STRIDE, BUILT_IN = 1, 3, 4, 6, 7, 11
    NON_WRITABLE, NON_READABLE, BINDING, DESCRIPTOR_SET, OFFSET = 24, 25, 33, 34, 35


class Storage:
    UNIFORM_CONSTANT, UNIFORM, WORKGROUP, PUSH_CONSTANT, IMAGE, STORAGE_BUFFER = 0, 2, 4, 9, 11, 12


_TYPES = {*range(19, 34), Op.ACCELERATION_STRUCTURE}
_CONSTANTS = {*range(Op.TRUE, Op.SPEC_OP + 1)}
# What the length of an array may be computed with.
_SPEC_OPS: dict[int, Callable[..., Any]] = {
    113: int, 114: int, 124: int, 126: operator.neg, 128: operator.add, 130: operator.sub,
    132: operator.mul, 134: operator.floordiv, 135: lambda a, b: int(a / b), 137: operator.mod,
    138: lambda a, b: a - b * int(a / b), 139: operator.mod, 164: operator.eq, 165: operator.ne,
    166: operator.or_, 167: operator.and_, 168: operator.not_, 169: lambda c, a, b: a if c else b,
    170: operator.eq, 171: operator.ne, 172: operator.gt, 173: operator.gt, 174: operator.ge,
    175: operator.ge, 176: operator.lt, 177: operator.lt, 178: operator.le, 179: operator.le,
    194: operator.rshift, 195: operator.rshift, 196: lambda a, b: a << min(b, 64),
    197: operator.or_, 198: operator.xor, 199: operator.and_, 200: operator.invert,
}  # fmt: skip

# By execution model.
_STAGES = {
    0: "vert", 1: "tesc", 2: "tese", 3: "geom", 4: "frag", 5: "comp", 5267: "task", 5268: "mesh",
    5313: "rgen", 5314: "rint", 5315: "rahit", 5316: "rchit", 5317: "rmiss", 5318: "rcall",
    5364: "task", 5365: "mesh",
}  # fmt: skip


class InvalidSpirv(ValueError):
    pass


def is_whole(spirv: bytes) -> bool:
    """A quick test against truncation: a module ends with the end of a function."""
    last = struct.pack("<I", 1 << 16 | Op.FUNCTION_END)
    return spirv.startswith(MAGIC) and len(spirv) % 4 == 0 and spirv.endswith(last)


def words_of(spirv: bytes) -> tuple[int, ...]:
    if not spirv.startswith(MAGIC) or len(spirv) % 4 or len(spirv) < 4 * HEADER_WORDS:
        raise InvalidSpirv("it does not start as SPIR-V does")
    return struct.unpack(f"<{len(spirv) // 4}I", spirv)


def instructions(
    words: Sequence[int], at: int = HEADER_WORDS
) -> Iterator[tuple[int, Sequence[int]]]:
    """Each opcode with its operands."""
    end = len(words)
    while at < end:
        count = words[at] >> 16
        if not count or at + count > end:
            raise InvalidSpirv(f"the instruction at word {at} is cut off")
        yield words[at] & 0xFFFF, words[at + 1 : at + count]
        at += count


def stage_of(spirv: bytes) -> str:
    """As a file ending."""
    operands = next(each for op, each in instructions(words_of(spirv)) if op == Op.ENTRY_POINT)
    return _STAGES[operands[0]]


def has_names(spirv: bytes) -> bool:
    """A compiler names at least `main`, unless it was told to strip names."""
    return any(op == Op.NAME for op, _ in instructions(memoryview(spirv).cast("I")))


class Module:
    """Reads only as far as the first function, which is a small part of most modules."""

    def __init__(self, spirv: bytes) -> None:
        self.words = words_of(spirv)
        self._spirv = spirv
        self.capabilities: list[int] = []
        self.modes: dict[int, Sequence[int]] = {}
        self.types: dict[int, tuple[int, Sequence[int]]] = {}
        self.constants: dict[int, tuple[int, Sequence[int]]] = {}
        self.variables: list[Sequence[int]] = []
        # Keyed by an id, or by (a struct's id, a member's index).
        self.decorations: defaultdict[Any, dict[int, int]] = defaultdict(dict)
        self._names: dict[Any, tuple[int, int]] = {}  # the first word, and the one after the last
        self._values: dict[int, Any] = {}
        self._read_declarations()

    def _read_declarations(self) -> None:
        """Every build spends much of its time here, so it does without `instructions`."""
        words, names, decorations = self.words, self._names, self.decorations
        end, size = HEADER_WORDS, len(words)
        while end < size:
            at = end
            op, end = words[at] & 0xFFFF, at + (words[at] >> 16)
            if not at < end <= size:
                raise InvalidSpirv(f"the instruction at word {at} is cut off")
            if op == Op.NAME:  # the commonest are tested first
                names[words[at + 1]] = (at + 2, end)
            elif op in _TYPES:
                self.types[words[at + 1]] = (op, words[at + 2 : end])
            elif op in _CONSTANTS:
                self.constants[words[at + 2]] = (op, words[at + 1 : end])
            elif op == Op.DECORATE:
                decorations[words[at + 1]][words[at + 2]] = words[end - 1]
            elif op == Op.MEMBER_DECORATE:
                decorations[words[at + 1 : at + 3]][words[at + 3]] = words[end - 1]
            elif op == Op.MEMBER_NAME:
                names[words[at + 1 : at + 3]] = (at + 3, end)
            elif op == Op.VARIABLE:
                self.variables.append(words[at + 1 : end])
            elif op == Op.CAPABILITY:
                self.capabilities.append(words[at + 1])
            elif op in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
                self.modes[words[at + 2]] = words[at + 3 : end]
            elif op == Op.FUNCTION:
                break

    def name(self, target: Any) -> str:
        start, end = self._names.get(target, (0, 0))
        return self._spirv[start * 4 : end * 4].partition(b"\0")[0].decode("utf-8", "replace")

    def specialize(self, values: Mapping[int, Any]) -> None:
        """Set specialization constants by id."""
        ids = {each: self.decorations[each].get(Decoration.SPEC_ID) for each in self.constants}
        self._values = {each: values[n] for each, n in ids.items() if n is not None and n in values}

    def value(self, constant: int) -> Any:
        """A constant's value, with specialization constants at their defaults unless set."""
        if constant not in self._values:
            self._values[constant] = self._evaluate(*self.constants[constant])
        return self._values[constant]

    def _evaluate(self, op: int, operands: Sequence[int]) -> Any:
        rest = operands[2:]
        if op in (Op.TRUE, Op.SPEC_TRUE, Op.FALSE, Op.SPEC_FALSE):
            return op in (Op.TRUE, Op.SPEC_TRUE)
        if op in (Op.COMPOSITE, Op.SPEC_COMPOSITE):
            return [self.value(part) for part in rest]
        if op == Op.SPEC_OP and rest[0] == Op.COMPOSITE_EXTRACT:
            return self.value(rest[1])[rest[2]]
        if op == Op.SPEC_OP and rest[0] in _SPEC_OPS:
            try:
                result = _SPEC_OPS[rest[0]](*map(self.value, rest[1:]))
            except ZeroDivisionError:  # a default of 0 is often just a stand-in
                return 0
            return (result + 2**63) % 2**64 - 2**63
        if op not in (Op.CONSTANT, Op.SPEC_CONSTANT):
            return 0
        kind, (bits, *signed) = self.types[operands[0]]
        raw = struct.pack(f"<{len(rest)}I", *rest)[: bits // 8]
        if kind == Op.FLOAT:
            return struct.unpack({16: "<e", 32: "<f", 64: "<d"}[bits], raw)[0] if bits > 8 else 0.0
        return int.from_bytes(raw, "little", signed=bool(signed[0]))
