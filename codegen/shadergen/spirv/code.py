"""Decodes a whole SPIR-V module, with the operand layouts of Khronos's grammar."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from shadergen.khronos.grammar_tables import GLSL_STD_450, INSTRUCTIONS
from shadergen.spirv.module import bytes_of, instructions, words_of

EXTENDED = "GLSL.std.450"


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class Instruction(NamedTuple):
    """One of an extended set has the set's name for it: `Sqrt`, or `NonSemantic.DebugPrintf`."""

    name: str
    type: int = 0
    result: int = 0
    operands: tuple[int, ...] = ()  # the other words
    ids: tuple[int, ...] = ()  # those of them that are ids
    line: Line | None = None


def text_of(words: Sequence[int]) -> str:
    return bytes_of(words).partition(b"\0")[0].decode("utf-8", "replace")


def words_for(text: bytes) -> tuple[int, ...]:
    count = len(text) // 4 + 1
    return struct.unpack(f"<{count}I", text.ljust(4 * count, b"\0"))


def instruction(opcode: int, words: Sequence[int]) -> Instruction:
    """A layout has a letter for each operand: type, result, id, number or string.

    After the last, `*` repeats one and `+` repeats two.
    """
    name, layout = INSTRUCTIONS.get(opcode, (f"the opcode {opcode}", "n*"))
    letters = layout.lstrip("tr")
    start = len(layout) - len(letters)
    operands = tuple(words[start:])
    if letters.endswith(("*", "+")):
        letters = letters[:-1] + letters[-2 if letters[-1] == "*" else -3 : -1] * len(operands)
    pairs = zip(operands, letters.partition("s")[0], strict=False)
    ids = tuple(word for word, letter in pairs if letter == "i")
    kind = words[0] if start == 2 else 0
    return Instruction(name, kind, words[start - 1] if start else 0, operands, ids)


def decode(spirv: bytes) -> list[Instruction]:
    """Without the instructions that only tell the line."""
    texts: dict[int, str] = {}
    line, found = None, []
    for opcode, words in instructions(words_of(spirv)):
        each = instruction(opcode, words)
        if each.name in ("OpString", "OpExtInstImport"):
            texts[each.result] = text_of(each.operands)
        elif each.name == "OpLine":
            line = Line(texts[words[0]], words[1])
        elif each.name == "OpNoLine":
            line = None
        elif each.name in ("OpExtInst", "OpExtInstWithForwardRefsKHR"):
            name, number, rest = texts[words[2]], words[3], each.operands[2:]
            name = GLSL_STD_450.get(number, name) if name == EXTENDED else name
            found.append(Instruction(name, each.type, each.result, rest, rest, line))
        else:
            found.append(each._replace(line=line))
    return found
