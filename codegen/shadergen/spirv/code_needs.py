"""The features that depend on what the functions do. Most modules need no walk through them."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence

from shadergen.khronos.spirv import OPCODES
from shadergen.spirv.codes import Capability, Opcode, Storage
from shadergen.spirv.module import Module, instructions

_ATOMIC_STORE, _READ_CLOCK, _FMA, _ROTATE, _DEVICE_SCOPE = 228, 5056, 4427, 4431, 1
_FLOAT_ATOMICS = {6035: "AtomicAdd", 5614: "AtomicMinMax", 5615: "AtomicMinMax"}
_ATOMICS = {*range(227, 243), *_FLOAT_ATOMICS}
_GROUP_OPERATIONS = {*range(333, 367), _ROTATE, 5296}
_BROADCASTS = (337, 365)
_BALLOTS = range(339, 345)  # their operands are masks, whose type is fixed
_BIT_OPERATIONS = {201: 7, 202: 6, 203: 6, 204: 4, 205: 4}  # opcode → its length in words
_PLAIN_ATOMICS = {227: 6, _ATOMIC_STORE: 5, 229: 7}  # on floats too they need no capability
# A search for the word that such an instruction starts with shows whether to look closer.
_BIT_STARTS = [struct.pack("<2H", *each) for each in _BIT_OPERATIONS.items()]
_ATOMIC_STARTS = [struct.pack("<2H", *each) for each in _PLAIN_ATOMICS.items()]
# Each image instruction but the gathers → which of its operands is the mask of image operands.
_IMAGE_MASKS = {
    **dict.fromkeys((87, 88, 91, 92, 95, 98, 305, 306, 313, 320), 4),
    **dict.fromkeys((89, 90, 93, 94, 307, 308), 5),
    99: 3,
}
_OFFSET_OPERAND = 0x10
# An access chain's opcode → which of its operands is the base. The indices follow it.
_CHAINS = {Opcode.ACCESS_CHAIN: 2, Opcode.IN_BOUNDS_ACCESS_CHAIN: 2, 4419: 3, 4420: 3}
_WITH_NEEDS = frozenset((_READ_CLOCK, _FMA)).union(
    _CHAINS, _ATOMICS, _GROUP_OPERATIONS, _BIT_OPERATIONS, _IMAGE_MASKS
)
_TYPED = frozenset(number for number, opcode in OPCODES.items() if opcode.has_type)
_FLOAT_ATOMIC_CAPABILITIES = (5404, 5612, 5613, 5616, 6033, 6034, 6095)
# The capabilities that several features enable, of which the code tells the right one.
_DECIDED_BY_CODE = frozenset(
    (Capability.INT64_ATOMICS, Capability.CLOCK, Capability.FMA, *_FLOAT_ATOMIC_CAPABILITIES)
)
_ALWAYS_WALK = _DECIDED_BY_CODE | {Capability.IMAGE_GATHER_EXTENDED, Capability.ROTATE}
_NUMBERS = frozenset((Opcode.INT, Opcode.FLOAT))
_SUBGROUPS = frozenset(range(62, 69))
_DYNAMIC_IDS = frozenset((Capability.BALLOT, Capability.QUAD))
_MEMORIES = {Storage.WORKGROUP: "Shared", Storage.TASK_PAYLOAD: "Shared", Storage.IMAGE: "Image"}
_INDEXED = {
    "uniform_buffer": "UniformBuffer",
    "storage_buffer": "StorageBuffer",
    "sampler": "SampledImage",
    "sampled_image": "SampledImage",
    "combined_image_sampler": "SampledImage",
    "storage_image": "StorageImage",
    "input_attachment": "InputAttachment",
    "uniform_texel_buffer": "UniformTexelBuffer",
    "storage_texel_buffer": "StorageTexelBuffer",
    "tensor": "StorageTensor",
}


def code_needs(module: Module, arrays: Mapping[int, str]) -> set[str]:
    """`arrays` has the descriptor type of each variable that is an array of descriptors."""
    if arrays or _can_matter(module):
        return set(_FeatureFinder(module, arrays).needs())
    return set()


def subgroup_operations(module: Module) -> set[int]:
    """The opcodes of those that it has."""
    if Capability.GROUP_NON_UNIFORM in module.capabilities or _SUBGROUPS & {*module.capabilities}:
        return _GROUP_OPERATIONS & {op for op, _ in instructions(module.words, module.code_start)}
    return set()


def _can_matter(module: Module) -> bool:
    capabilities = module.capabilities
    if not _ALWAYS_WALK.isdisjoint(capabilities):
        return True
    numbers = [(op, each[0]) for op, each in module.types.values() if op in _NUMBERS]
    odd_integers = any(op == Opcode.INT and bits != 32 for op, bits in numbers)
    if not _SUBGROUPS.isdisjoint(capabilities):
        if odd_integers or (Opcode.FLOAT, 16) in numbers:
            return True
        if module.minor >= 5 and not _DYNAMIC_IDS.isdisjoint(capabilities):
            return True
    return module.may_have(_ATOMIC_STARTS) or (odd_integers and module.may_have(_BIT_STARTS))


class _FeatureFinder:
    def __init__(self, module: Module, arrays: Mapping[int, str]) -> None:
        self._module, self._arrays = module, arrays
        self._type_of = {variable[1]: variable[0] for variable in module.variables}
        self._type_of.update({each: rest[0] for each, (_, rest) in module.constants.items()})

    def needs(self) -> Iterator[str]:
        module = self._module
        for op, operands in instructions(module.words, module.code_start):
            if op in _TYPED:
                self._type_of[operands[1]] = operands[0]
            if op not in _WITH_NEEDS:
                continue
            if op in _CHAINS:
                base = _CHAINS[op]
                kind = _INDEXED.get(self._arrays.get(operands[base], ""))
                if kind and operands[base + 1 :] and operands[base + 1] not in module.constants:
                    yield f"shader{kind}ArrayDynamicIndexing"
            elif op in _ATOMICS:
                yield from self._atomic(op, operands)
            elif op in _GROUP_OPERATIONS:
                yield from self._group_operation(op, operands)
            elif op in _BIT_OPERATIONS:
                if self._number(self._type_of.get(operands[2], operands[0]))[1] != 32:
                    yield "maintenance9"
            elif op in _IMAGE_MASKS:
                if (
                    len(operands) > _IMAGE_MASKS[op]
                    and operands[_IMAGE_MASKS[op]] & _OFFSET_OPERAND
                ):
                    yield "maintenance8"
            elif op == _READ_CLOCK:
                on_device = module.term(operands[2]).value == _DEVICE_SCOPE
                yield "shaderDeviceClock" if on_device else "shaderSubgroupClock"
            elif op == _FMA:
                yield f"shaderFmaFloat{self._number(operands[0])[1]}"

    def _number(self, type_id: int) -> tuple[int, int]:
        """The opcode and the bits of a scalar type, or of a vector's components."""
        op, operands = self._module.types.get(type_id, (0, ()))
        if op in (Opcode.VECTOR, Opcode.LONG_VECTOR):
            return self._number(operands[0])
        return op, operands[0] if op in (Opcode.INT, Opcode.FLOAT) else 32

    def _atomic(self, op: int, operands: Sequence[int]) -> Iterator[str]:
        types = self._module.types
        pointer = operands[0 if op == _ATOMIC_STORE else 2]
        _, (storage, *pointee) = types.get(self._type_of.get(pointer, 0), (0, (0,)))
        if op != _ATOMIC_STORE:
            value_type = operands[0]
        else:
            value_type = pointee[0] if pointee else self._type_of.get(operands[3], 0)
        memory = _MEMORIES.get(storage, "Buffer")
        kind, bits = self._number(value_type)
        if kind == Opcode.FLOAT and types[value_type][0] == Opcode.VECTOR:
            yield "shaderFloat16VectorAtomics"
        elif kind == Opcode.FLOAT:
            yield f"shader{memory}Float{bits}{_FLOAT_ATOMICS.get(op, 'Atomics')}"
        elif bits == 64:
            yield f"shader{memory}Int64Atomics"

    def _group_operation(self, op: int, operands: Sequence[int]) -> Iterator[str]:
        if op not in _BALLOTS:
            # Only a vote or a partition has a value of another type than its result.
            value = {336: 3, 5296: 2}.get(op)
            kind, bits = self._number(
                self._type_of.get(operands[value], 0) if value else operands[0]
            )
            if bits != 32 and (kind, bits) != (Opcode.FLOAT, 64):
                yield "shaderSubgroupExtendedTypes"
        if op in _BROADCASTS and operands[4] not in self._module.constants:
            yield "subgroupBroadcastDynamicId"
        if op == _ROTATE and len(operands) > 5:
            yield "shaderSubgroupRotateClustered"
