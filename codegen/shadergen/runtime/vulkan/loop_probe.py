"""Patches a shader to report that the driver cut its loops short.

lavapipe gives each invocation one budget of loop passes. Once that is spent, every loop ends after
its first pass, without a word. So a loop that runs after the shader's own code tells whether any
was cut. In GLSL, the new entry point would be:

    buffer Probe { uint passes; uint cut_short; };  // the host sets passes to PASSES
    void probed_main() {
      if (passes != 0) main();
      uint count = 0;
      while (count < passes) ++count;  // a constant bound would be unrolled
      if (count != PASSES) cut_short = 1;
    }

lavapipe runs several invocations as the lanes of a vector, with one budget. A workgroup that does
not fill its last vector leaves spare lanes, which read zeros and can spin in a loop that every real
invocation has left. An atomic read of `passes` is 0 in just those lanes, which keeps them out.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from shadergen.spirv.codes import Decoration, Opcode, Storage
from shadergen.spirv.module import BOUND, HEADER_WORDS, bytes_of, encode, instructions, words_of

PASSES = 2
_VOID, _STORE, _NOT_EQUAL, _LESS_THAN = 19, 62, 171, 176
_PHI, _LOOP_MERGE, _SELECTION_MERGE, _LABEL, _BRANCH, _BRANCH_IF = 245, 246, 247, 248, 249, 250
_ATOMIC_OR, _RETURN = 241, 253
_WORKGROUP = 2  # a scope
_VERSION = 1  # the word of the header
_SPIRV_1_3, _SPIRV_1_4 = 0x10300, 0x10400


def has_loops(spirv: bytes) -> bool:
    return any(op == _LOOP_MERGE for op, _ in instructions(words_of(spirv)))


def add_probe(spirv: bytes, place: tuple[int, int], local_size: Sequence[int]) -> bytes:
    """`place` is the set and the binding for the probe's buffer."""
    original = words_of(spirv)
    code = [(op, list(operands)) for op, operands in instructions(original)]
    main = next(operands[1] for op, operands in code if op == Opcode.ENTRY_POINT)
    probe = _LoopProbe(code, original[BOUND], original[_VERSION])
    probe.declare_buffer(place)
    # Vectors have up to 16 lanes; older versions fill those of 8 along x alone.
    spare_lanes = math.prod(local_size) % 16 != 0 or local_size[0] % 8 != 0
    entry = probe.define_entry(main, spare_lanes)

    words = list(original[:HEADER_WORDS])
    for op, operands in code:
        if _VOID <= op <= Opcode.SPEC_OP:  # decorations end where types and constants begin
            words += probe.decorations
            probe.decorations = []
        elif op == Opcode.FUNCTION:
            words += probe.declarations
            probe.declarations = []
        elif op == Opcode.ENTRY_POINT and operands[1] == main:
            operands[1] = entry
            if original[_VERSION] >= _SPIRV_1_4:  # an entry point lists every global that it uses
                operands.append(probe.buffer)
        elif op in (Opcode.EXECUTION_MODE, Opcode.EXECUTION_MODE_ID) and operands[0] == main:
            operands[0] = entry
        words += encode(op, *operands)
    words += probe.function
    words[BOUND] = next(probe.ids)
    return bytes_of(words)


class _LoopProbe:
    """The instructions to add, by the section of the module that they belong in."""

    def __init__(self, code: list[tuple[int, list[int]]], first_id: int, version: int) -> None:
        self._code, self._version = code, version
        self.ids = itertools.count(first_id)
        self.decorations: list[int] = []
        self.declarations: list[int] = []
        self.function: list[int] = []
        self._uint, self._bool = self._scalar(Opcode.INT, 32, 0), self._scalar(Opcode.BOOL)
        self._storage = Storage.STORAGE_BUFFER if version >= _SPIRV_1_3 else Storage.UNIFORM
        self.buffer = next(self.ids)

    def _scalar(self, kind: int, *details: int) -> int:
        """A module may declare each scalar type only once."""
        for op, operands in self._code:
            if op == kind and tuple(operands[1:]) == details:
                return operands[0]
        return self._type(kind, *details)

    def _type(self, kind: int, *details: int) -> int:
        result = next(self.ids)
        self.declarations += encode(kind, result, *details)
        return result

    def _constant(self, value: int) -> int:
        result = next(self.ids)
        self.declarations += encode(Opcode.CONSTANT, self._uint, result, value)
        return result

    def declare_buffer(self, place: tuple[int, int]) -> None:
        block = self._type(Opcode.STRUCT, self._uint, self._uint)
        pointer = self._type(Opcode.POINTER, self._storage, block)
        self.declarations += encode(Opcode.VARIABLE, pointer, self.buffer, self._storage)
        kind = Decoration.BLOCK if self._version >= _SPIRV_1_3 else Decoration.BUFFER_BLOCK
        self.decorations += [
            *encode(Opcode.DECORATE, block, kind),
            *encode(Opcode.MEMBER_DECORATE, block, 0, Decoration.OFFSET, 0),
            *encode(Opcode.MEMBER_DECORATE, block, 1, Decoration.OFFSET, 4),
            *encode(Opcode.DECORATE, self.buffer, Decoration.DESCRIPTOR_SET, place[0]),
            *encode(Opcode.DECORATE, self.buffer, Decoration.BINDING, place[1]),
        ]

    def define_entry(self, main: int, spare_lanes: bool) -> int:
        void, _, _, signature = next(
            operands for op, operands in self._code if op == Opcode.FUNCTION and operands[1] == main
        )
        uint, pointer = self._uint, self._type(Opcode.POINTER, self._storage, self._uint)
        zero, one, expected = map(self._constant, (0, 1, PASSES))
        entry, called, passes_at, passes, flag_at = itertools.islice(self.ids, 5)
        count, following, more, cut_short = itertools.islice(self.ids, 4)
        start, loop, again, after, report, end = itertools.islice(self.ids, 6)
        real, call, returned = itertools.islice(self.ids, 3)
        read: tuple[int, ...] = (Opcode.LOAD, uint, passes, passes_at)
        if spare_lanes:  # only then, as it is slower
            read = (_ATOMIC_OR, uint, passes, passes_at, self._constant(_WORKGROUP), zero, zero)
        for instruction in [
            (Opcode.FUNCTION, void, entry, 0, signature),
            (_LABEL, start),
            (Opcode.ACCESS_CHAIN, pointer, passes_at, self.buffer, zero),
            read,
            (_NOT_EQUAL, self._bool, real, passes, zero),
            (_SELECTION_MERGE, returned, 0),
            (_BRANCH_IF, real, call, returned),
            (_LABEL, call),
            (Opcode.FUNCTION_CALL, void, called, main),
            (_BRANCH, returned),
            (_LABEL, returned),
            (_BRANCH, loop),
            (_LABEL, loop),
            (_PHI, uint, count, zero, returned, following, again),
            (_LESS_THAN, self._bool, more, count, passes),
            (_LOOP_MERGE, after, again, 0),
            (_BRANCH_IF, more, again, after),
            (_LABEL, again),
            (Opcode.I_ADD, uint, following, count, one),
            (_BRANCH, loop),
            (_LABEL, after),
            (_NOT_EQUAL, self._bool, cut_short, count, expected),
            (_SELECTION_MERGE, end, 0),
            (_BRANCH_IF, cut_short, report, end),
            (_LABEL, report),
            (Opcode.ACCESS_CHAIN, pointer, flag_at, self.buffer, one),
            (_STORE, flag_at, one),
            (_BRANCH, end),
            (_LABEL, end),
            (_RETURN,),
            (Opcode.FUNCTION_END,),
        ]:
            self.function += encode(*instruction)
        return entry
