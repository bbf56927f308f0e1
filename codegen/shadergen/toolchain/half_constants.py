"""Spots the SPIR-V in which a fault of glslang can have left a value by chance.

With 16-bit storage but no 16-bit arithmetic, glslang 16.6 reads the integer of `float16_t(0)` as a
double, half of which is whatever its memory held. The value then depends on what the process
compiled before, so such a shader gets a process of its own, as it has in a script.
"""

from __future__ import annotations

import re
import struct

from shadergen.diagnostics import Diagnostic
from shadergen.model.jobs import Outcome
from shadergen.spirv.codes import Opcode
from shadergen.spirv.module import instructions, words_of

_FLOAT16_CAPABILITY = struct.pack("<2I", 2 << 16 | Opcode.CAPABILITY, 9)
_HALF_TYPE = re.compile(rb"\x16\0\x03\0....\x10\0\0\0", re.DOTALL)
_CONVERT = 115
_INFINITY = 0x7F800000
_WARNING = Diagnostic(
    "the compiler made a float16_t constant infinite, as it can with float16_t(0)",
    hint="write 0.0, or require GL_EXT_shader_explicit_arithmetic_types_float16",
    severity="warning",
)


def suspects(spirv: bytes | None) -> set[int]:
    """The bits of the float constants that are converted, in a module that only stores halves."""
    if not spirv or _FLOAT16_CAPABILITY in spirv or not _HALF_TYPE.search(spirv):
        return set()
    constants: dict[int, set[int]] = {}
    found: set[int] = set()
    for op, operands in instructions(words_of(spirv)):
        if op == Opcode.CONSTANT:
            constants[operands[1]] = {operands[2]}
        elif op == Opcode.COMPOSITE:
            parts = (constants.get(part, ()) for part in operands[2:])
            constants[operands[1]] = set().union(*parts)
        elif op == _CONVERT:
            found.update(constants.get(operands[2], ()))
    return found


def with_warning(outcome: Outcome) -> Outcome:
    if _INFINITY in suspects(outcome.code):
        return outcome._replace(messages=(*outcome.messages, _WARNING))
    return outcome
