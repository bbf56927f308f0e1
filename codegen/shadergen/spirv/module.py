"""Reads the declarations of a SPIR-V module."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from shadergen.model.terms import Term
from shadergen.registry.sizes import signed
from shadergen.spirv.codes import Opcode
from shadergen.spirv.constants import Constants

MAGIC = b"\x03\x02\x23\x07"
HEADER_WORDS = 5
BOUND = 3  # the word of the header that is above every id

_FUNCTION = struct.pack("<I", 5 << 16 | Opcode.FUNCTION)
_TYPES = frozenset(
    (
        *range(19, 34),
        Opcode.ACCELERATION_STRUCTURE,
        Opcode.TENSOR,
        Opcode.UNTYPED_POINTER,
        Opcode.LONG_VECTOR,
    )
)
_CONSTANTS = frozenset(
    (
        *range(Opcode.TRUE, Opcode.SPEC_OP + 1),
        Opcode.UNDEF,
        Opcode.REPLICATE,
        Opcode.SPEC_REPLICATE,
        Opcode.SIZE_OF,
    )
)
_VARIABLES = frozenset((Opcode.VARIABLE, Opcode.UNTYPED_VARIABLE))
# Which operand of each is the id of a function.
_NAME_A_FUNCTION = {Opcode.FUNCTION: 1, Opcode.ENTRY_POINT: 1, Opcode.FUNCTION_CALL: 2}
_SOURCE_NOTES = frozenset((2, 3, 4, 7, 8, 330))  # of no use here, but common

# By execution model.
_STAGES = {
    0: "vert", 1: "tesc", 2: "tese", 3: "geom", 4: "frag", 5: "comp", 5267: "task", 5268: "mesh",
    5313: "rgen", 5314: "rint", 5315: "rahit", 5316: "rchit", 5317: "rmiss", 5318: "rcall",
    5364: "task", 5365: "mesh",
}  # fmt: skip


class InvalidSpirv(ValueError):
    pass


def is_whole(spirv: bytes) -> bool:
    """A test against truncation: a module ends with a function's end, and has all that it calls.

    A build asks this of every module, so it does without `instructions`.
    """
    try:
        words = words_of(spirv)
    except InvalidSpirv:
        return False
    wanted: set[int] = set()
    defined: set[int] = set()
    at, size = HEADER_WORDS, len(words)
    while at < size and (first := words[at]) > 0xFFFF:
        end = at + (first >> 16)
        if (op := first & 0xFFFF) in _NAME_A_FUNCTION:
            operands, index = words[at + 1 : end], _NAME_A_FUNCTION[op]
            (defined if op == Opcode.FUNCTION else wanted).update(operands[index : index + 1])
        at = end
    return at == size and words[-1] == 1 << 16 | Opcode.FUNCTION_END and wanted <= defined


def _check_start(spirv: bytes) -> None:
    if not spirv.startswith(MAGIC) or len(spirv) % 4 or len(spirv) < 4 * HEADER_WORDS:
        raise InvalidSpirv("it does not start as SPIR-V does")


def words_of(spirv: bytes) -> tuple[int, ...]:
    _check_start(spirv)
    return struct.unpack(f"<{len(spirv) // 4}I", spirv)


def bytes_of(words: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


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


def encode(op: int, *operands: int) -> list[int]:
    return [(len(operands) + 1) << 16 | op, *operands]


def stage_of(spirv: bytes) -> str:
    """As a file ending."""
    found = instructions(memoryview(spirv).cast("I"))
    return next(_STAGES[operands[0]] for op, operands in found if op == Opcode.ENTRY_POINT)


def has_names(spirv: bytes) -> bool:
    """A compiler names at least `main`, unless it was told to strip names."""
    return any(op == Opcode.NAME for op, _ in instructions(memoryview(spirv).cast("I")))


class Module:
    """Reads only as far as the first function, which is a small part of most modules."""

    def __init__(self, spirv: bytes, specialized: Mapping[int, Any] | None = None) -> None:
        """`specialized` sets specialization constants by id."""
        _check_start(spirv)
        self._spirv = spirv
        self.minor = spirv[5]  # of its SPIR-V version
        self.generator = spirv[10] | spirv[11] << 8  # the compiler's number at Khronos
        self.stage = ""  # as a file ending
        self.entry_points: list[str] = []
        self.capabilities: list[int] = []
        self.extensions: list[str] = []
        self.all_modes: list[tuple[int, ...]] = []  # each with its operands; a mode may repeat
        # A type of which reflection knows nothing reads as opcode 0.
        self.types: defaultdict[int, tuple[int, tuple[int, ...]]] = defaultdict(lambda: (0, ()))
        self.constants: dict[int, tuple[int, tuple[int, ...]]] = {}
        self.variables: list[tuple[int, ...]] = []  # the pointer's type, the id, the storage, ...
        # Keyed by an id, or by (a struct's id, a member's index).
        self.decorations: defaultdict[Any, dict[int, int]] = defaultdict(dict)
        self._names: dict[Any, int] = {}  # the word at which each starts
        self._specialized = dict(specialized or {})
        self._values: dict[int, Any] = {}

        # Only the declarations are unpacked, unless a literal among them looks like a function.
        guess = spirv.find(_FUNCTION, 4 * HEADER_WORDS)
        self.code_start = HEADER_WORDS  # the word of the first function
        if guess > 0 and guess % 4 == 0:
            self._read_declarations(struct.unpack_from(f"<{guess // 4}I", spirv))
        if self.code_start * 4 != guess:
            self._read_declarations(self.words)
            if self.code_start < len(self.words):
                next(instructions(self.words, self.code_start))  # objects if it is cut off
        self.modes = {each[0]: each[1:] for each in self.all_modes}

    @cached_property
    def words(self) -> tuple[int, ...]:
        return words_of(self._spirv)

    def _read_declarations(self, words: tuple[int, ...]) -> None:
        """Goes on from `code_start`, up to a function or an instruction that is not whole.

        Every build spends much of its time here, so it does without `instructions`.
        """
        names, decorations = self._names, self.decorations
        types, constants = self.types, self.constants
        name, decorate = Opcode.NAME, Opcode.DECORATE
        member_name, member_decorate = Opcode.MEMBER_NAME, Opcode.MEMBER_DECORATE
        at, size = self.code_start, len(words)
        while at < size:
            first = words[at]
            op, end = first & 0xFFFF, at + (first >> 16)
            if end > size or end == at:
                break
            if op == name:  # the commonest are tested first
                names[words[at + 1]] = at + 2
            elif op == decorate:
                decorations[words[at + 1]][words[at + 2]] = words[end - 1]
            elif op in _TYPES:
                types[words[at + 1]] = (op, words[at + 2 : end])
            elif op in _CONSTANTS:
                constants[words[at + 2]] = (op, words[at + 1 : end])
            elif op == member_decorate:
                decorations[words[at + 1], words[at + 2]][words[at + 3]] = words[end - 1]
            elif op == member_name:
                names[words[at + 1], words[at + 2]] = at + 3
            elif op in _VARIABLES:
                self.variables.append(words[at + 1 : end])
            elif op in _SOURCE_NOTES:
                pass
            elif op == Opcode.CAPABILITY:
                self.capabilities.append(words[at + 1])
            elif op == Opcode.EXTENSION:
                self.extensions.append(self._text(at + 1))
            elif op == Opcode.EXECUTION_MODE or op == Opcode.EXECUTION_MODE_ID:
                self.all_modes.append(words[at + 2 : end])
            elif op == Opcode.ENTRY_POINT:
                self.stage = self.stage or _STAGES.get(words[at + 1], "")
                self.entry_points.append(self._text(at + 3))
            elif op == Opcode.FUNCTION:
                break
            at = end
        self.code_start = at

    def _text(self, word: int) -> str:
        return self._spirv[word * 4 : self._spirv.find(0, word * 4)].decode("utf-8", "replace")

    def name(self, target: Any) -> str:
        word = self._names.get(target)
        return self._text(word) if word else ""

    def may_have(self, first_words: Iterable[bytes]) -> bool:
        """False if no instruction of a function starts with any of these words."""
        spirv = self._spirv
        for word in first_words:
            # A search for one byte is many times faster than one for four.
            at = spirv.find(word[0], self.code_start * 4)
            while at >= 0:
                if at % 4 == 0 and spirv.startswith(word, at):
                    return True
                at = spirv.find(word[0], at + 1)
        return False

    def pointee(self, variable: Sequence[int]) -> int | None:
        """The type that a variable holds. An untyped one need not say."""
        op, operands = self.types[variable[0]]
        if op == Opcode.UNTYPED_POINTER:
            return variable[3] if len(variable) > 3 else None
        return operands[1]

    def has_initializer(self, variable: Sequence[int]) -> bool:
        return len(variable) > (4 if self.types[variable[0]][0] == Opcode.UNTYPED_POINTER else 3)

    def term(self, constant: int) -> Term:
        """An integer constant, with specialization constants at their defaults unless set."""
        # Keeping the `Constants` would make a cycle, and a build runs without the cycle collector.
        term: Term = Constants(self, self._specialized, self._values)[constant]
        return term

    def value(self, constant: int) -> int:
        """The same as a plain number, with the sign that its type gives it."""
        op, declared = self.constants[constant]
        if op == Opcode.CONSTANT or (op == Opcode.SPEC_CONSTANT and not self._specialized):
            return int(self.literal(constant))
        op, operands = self.types[declared[0]]
        pattern = self.term(constant).value
        return signed(pattern, operands[0]) if op == Opcode.INT and operands[1] else pattern

    def literal(self, constant: int) -> bool | int | float:
        """The value that a scalar constant is declared with."""
        op, (type_id, _, *words) = self.constants[constant]
        if not words:
            return op in (Opcode.TRUE, Opcode.SPEC_TRUE)
        kind, (bits, *rest) = self.types[type_id]
        if kind == Opcode.INT and bits == 32:
            return signed(words[0], bits) if rest[0] else words[0]
        raw = bytes_of(words)[: bits // 8]
        if kind == Opcode.FLOAT and not rest:  # bfloat16 and the like are bits to a host
            return float(struct.unpack({16: "<e", 32: "<f", 64: "<d"}[bits], raw)[0])
        return int.from_bytes(raw, "little", signed=kind == Opcode.INT and bool(rest[0]))
