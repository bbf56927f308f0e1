"""Which descriptors hold numbers that serve a shader as indices, counts, shifts or quantities."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from shadergen.spirv.code import Instruction, decode
from shadergen.spirv.codes import Decoration

_CHAINS = ("OpAccessChain", "OpInBoundsAccessChain")
_ALIASES = (*_CHAINS, "OpLoad", "OpCopyObject", "OpBitcast", "OpImage", "OpSampledImage")
_TEXELS = ("OpImageFetch", "OpImageRead", "OpImageWrite", "OpImageTexelPointer")
_BY_A_COUNT = ("Div", "Mod", "Rem", "ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic")
# What takes a word apart, so that a float made from the result does not stand for the word.
_UNPACKING = ("Shift", "Dot", "Div", "Mod", "Rem", "Bitwise", "BitField", "BitCount", "ExtInst")
_RELATIONS = ("Equal", "Than")


def index_sources(spirv: bytes) -> set[tuple[int, int]]:
    """By set and binding. A few bits of a word, as for a table of 4-bit codes, do not count."""
    code = decode(spirv)
    flow = _DataFlow(code)
    found: set[int] = set()
    waiting = [*(n for each in code for n in _positions(each)), *_loop_bounds(code, flow)]
    while waiting:
        while waiting:
            if (number := flow.root(waiting.pop())) not in found:
                found.add(number)
                waiting += flow.sources[number]
        # What is compared with an index is a bound, or an index.
        for pair in flow.comparisons.values():
            roots = set(map(flow.root, pair))
            if not flow.constants.keys() & roots and not found.isdisjoint(roots):
                waiting += roots - found
    return _places(code, found)


def quantity_sources(spirv: bytes) -> set[tuple[int, int]]:
    """Those whose words, or sums and products of them, become floats, as a position does."""
    code = decode(spirv)
    flow = _DataFlow(code)
    parts = {each.result for each in code if any(word in each.name for word in _UNPACKING)}
    found: set[int] = set()
    waiting = [each.ids[0] for each in code if each.name in ("OpConvertSToF", "OpConvertUToF")]
    while waiting:
        number = waiting.pop()
        is_whole = number not in parts and not 0 < flow.used_bits.get(number, 0) < 32
        if is_whole and flow.root(number) not in found:
            found.add(flow.root(number))
            waiting += flow.sources[flow.root(number)]
    return _places(code, found)


def _loop_bounds(code: Sequence[Instruction], flow: _DataFlow) -> list[int]:
    ends = {each.ids[0] for each in code if each.name == "OpLoopMerge"}
    exits = (e for e in code if e.name == "OpBranchConditional" and ends.intersection(e.ids[1:]))
    pairs = (flow.comparisons.get(each.ids[0], ()) for each in exits)
    return [n for pair in pairs if flow.constants.keys().isdisjoint(pair) for n in pair]


def _places(code: Sequence[Instruction], found: set[int]) -> set[tuple[int, int]]:
    marks: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for each in code:
        if each.name == "OpDecorate" and each.operands[0] in found:
            marks[each.operands[0]][each.operands[1]] = each.operands[-1]
    return {
        (each.get(Decoration.DESCRIPTOR_SET, 0), each[Decoration.BINDING])
        for each in marks.values()
        if Decoration.BINDING in each
    }


def _positions(each: Instruction) -> Sequence[int]:
    if each.name in _CHAINS:
        return each.ids[1:]
    if each.name in _TEXELS:
        return each.ids[1:2]
    counts = each.name.endswith(_BY_A_COUNT) and not each.name.startswith("OpF")
    is_index = each.name.endswith("Dynamic") or "Shuffle" in each.name.removeprefix(
        "OpVectorShuffle"
    )
    return each.ids[-1:] if counts or is_index else ()


class _DataFlow:
    """Without regard to order. A variable stands for all that is loaded from it."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.constants = {e.result: e.operands[0] for e in code if e.name == "OpConstant"}
        self.sources: defaultdict[int, list[int]] = defaultdict(list)
        self.comparisons: dict[int, Sequence[int]] = {}
        self._aliases: dict[int, int] = {}
        self._stored: set[int] = set()
        self._bits = {e.result: e.operands[0] for e in code if e.name == "OpTypeInt"}
        self._bits |= {
            e.result: self._bits.get(e.operands[0], 0) for e in code if e.name == "OpTypeVector"
        }
        self.used_bits: dict[int, int] = {}  # of a value that was widened
        parameters: defaultdict[int, list[int]] = defaultdict(list)
        function = 0
        for each in code:
            function = each.result if each.name == "OpFunction" else function
            if each.name == "OpFunctionParameter":
                parameters[function].append(each.result)
            elif each.name == "OpReturnValue":
                self.sources[function] += each.ids
            elif each.name != "OpFunction":
                self._read(each)
        for call in (each for each in code if each.name == "OpFunctionCall"):
            self.sources[call.result] = [call.ids[0]]
            for parameter, argument in zip(parameters[call.ids[0]], call.ids[1:], strict=True):
                self.sources[parameter].append(argument)
                if parameter in self._stored:
                    self.sources[self.root(argument)].append(parameter)

    def root(self, number: int) -> int:
        return self._aliases.get(number, number)

    def _read(self, each: Instruction) -> None:
        name, ids = each.name, each.ids
        own = self._bits.get(each.type, 0)
        widened = name in ("OpUConvert", "OpSConvert", "OpBitcast", "OpLoad")
        before = (ids and self.used_bits.get(ids[0])) or own
        self.used_bits[each.result] = min(own, before) if widened else own
        if name == "OpStore":
            self.used_bits[ids[0]] = max(before, self.used_bits.get(ids[1], 0))
            self.sources[self.root(ids[0])].append(ids[1])
            self._stored.add(self.root(ids[0]))
        elif self._narrows(each, own, before):
            pass
        elif name in _ALIASES:
            self._aliases[each.result] = self.root(ids[0])
        elif name.endswith(_RELATIONS) and not name.startswith(("OpF", "OpLogical")):
            self.comparisons[each.result] = ids
        elif each.result:
            self.sources[each.result] += ids[:1] if name in _TEXELS else ids

    def _narrows(self, each: Instruction, bits: int, before: int) -> bool:
        """Whether its result is a small part of its operand."""
        if each.name == "OpShiftRightLogical" and each.ids[1] in self.constants:
            return before - self.constants[each.ids[1]] <= 8
        if each.name == "OpUDiv" and each.ids[1] in self.constants:
            return 1 << before <= 256 * self.constants[each.ids[1]]
        if each.name == "OpUMod":
            return each.ids[1] in self.constants
        if each.name == "OpBitcast":
            return bits == 8 < before
        return each.name in ("OpBitwiseAnd", "OpBitFieldUExtract")
