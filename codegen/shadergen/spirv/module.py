"""Reads the declarations of a SPIR-V module."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from shadergen.model.terms import Term
from shadergen.registry.sizes import signed
from shadergen.spirv.codes import Decoration as Decoration
from shadergen.spirv.codes import Op as Op
from shadergen.spirv.codes import Storage as Storage
from shadergen.spirv.constants import Constants

MAGIC = b"\x03\x02\x23\x07"
_FUNCTION_CALL = 57
HEADER_WORDS = 5

_FUNCTION = struct.pack("<I", 5 << 16 | Op.FUNCTION)
_TYPES = frozenset(
    (*range(19, 34), Op.ACCELERATION_STRUCTURE, Op.TENSOR, Op.UNTYPED_POINTER, Op.LONG_VECTOR)
)
_CONSTANTS = frozenset(
    (*range(Op.TRUE, Op.SPEC_OP + 1), Op.UNDEF, Op.REPLICATE, Op.SPEC_REPLICATE, Op.SIZE_OF)
)
_VARIABLES = frozenset((Op.VARIABLE, Op.UNTYPED_VARIABLE))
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
    """A test against truncation: a module ends with a function's end, and has all that it calls."""
    last = struct.pack("<I", 1 << 16 | Op.FUNCTION_END)
    wanted: set[int] = set()
    defined: set[int] = set()
    try:
        for op, operands in instructions(words_of(spirv)):
            if op == Op.FUNCTION:
                defined.update(operands[1:2])
            elif op in (Op.ENTRY_POINT, _FUNCTION_CALL):
                wanted.update(operands[1:2] if op == Op.ENTRY_POINT else operands[2:3])
    except InvalidSpirv:
        return False
    return spirv.endswith(last) and wanted <= defined


def _check_start(spirv: bytes) -> None:
    if not spirv.startswith(MAGIC) or len(spirv) % 4 or len(spirv) < 4 * HEADER_WORDS:
        raise InvalidSpirv("it does not start as SPIR-V does")


def words_of(spirv: bytes) -> tuple[int, ...]:
    _check_start(spirv)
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
        _check_start(spirv)
        self._spirv = spirv
        self.minor = spirv[5]  # of its SPIR-V version
        self.stage = ""  # as a file ending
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
        self._specialized: dict[int, Any] = {}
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
        name, decorate = Op.NAME, Op.DECORATE
        member_name, member_decorate = Op.MEMBER_NAME, Op.MEMBER_DECORATE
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
            elif op == Op.CAPABILITY:
                self.capabilities.append(words[at + 1])
            elif op == Op.EXTENSION:
                self.extensions.append(self._text(at + 1))
            elif op == Op.EXECUTION_MODE or op == Op.EXECUTION_MODE_ID:
                self.all_modes.append(words[at + 2 : end])
            elif op == Op.ENTRY_POINT:
                self.stage = self.stage or _STAGES.get(words[at + 1], "")
            elif op == Op.FUNCTION:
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
        if op == Op.UNTYPED_POINTER:
            return variable[3] if len(variable) > 3 else None
        return operands[1]

    def has_initializer(self, variable: Sequence[int]) -> bool:
        return len(variable) > (4 if self.types[variable[0]][0] == Op.UNTYPED_POINTER else 3)

    def specialize(self, values: Mapping[int, Any]) -> None:
        """Set specialization constants by id."""
        self._specialized, self._values = dict(values), {}

    def term(self, constant: int) -> Term:
        """An integer constant, with specialization constants at their defaults unless set."""
        # Keeping the `Constants` would make a cycle, and a build runs without the cycle collector.
        term: Term = Constants(self, self._specialized, self._values)[constant]
        return term

    def value(self, constant: int) -> int:
        """The same as a plain number, with the sign that its type gives it."""
        op, declared = self.constants[constant]
        if op == Op.CONSTANT or (op == Op.SPEC_CONSTANT and not self._specialized):
            return int(self.literal(constant))
        op, operands = self.types[declared[0]]
        pattern = self.term(constant).value
        return signed(pattern, operands[0]) if op == Op.INT and operands[1] else pattern

    def literal(self, constant: int) -> bool | int | float:
        """The value that a scalar constant is declared with."""
        op, (type_id, _, *words) = self.constants[constant]
        if not words:
            return op in (Op.TRUE, Op.SPEC_TRUE)
        kind, (bits, *rest) = self.types[type_id]
        if kind == Op.INT and bits == 32:
            return signed(words[0], bits) if rest[0] else words[0]
        raw = struct.pack(f"<{len(words)}I", *words)[: bits // 8]
        if kind == Op.FLOAT and not rest:  # bfloat16 and the like are bits to a host
            return float(struct.unpack({16: "<e", 32: "<f", 64: "<d"}[bits], raw)[0])
        return int.from_bytes(raw, "little", signed=kind == Op.INT and bool(rest[0]))
