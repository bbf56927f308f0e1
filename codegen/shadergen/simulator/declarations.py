"""A module's types, constants and variables, at the values of its specialization constants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shadergen.simulator import types
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.memory import Pointee
from shadergen.simulator.types import BOOL, UINT32, Array, ValueType
from shadergen.spirv.code import Instruction, instruction, text_of
from shadergen.spirv.codes import BuiltIn, Decoration, Mode, Storage
from shadergen.spirv.module import bytes_of

WORKGROUP_SCOPE = 2
_PRIVATE = (Storage.INPUT, Storage.PRIVATE, Storage.FUNCTION)
_OPAQUE = ("Void", "Function", "Sampler", "SampledImage", "Image")
_IGNORED = """
OpCapability OpExtension OpExtInstImport OpMemoryModel OpSource OpSourceContinued OpString
OpSourceExtension OpModuleProcessed OpDecorateString OpMemberDecorateString OpDecorateId
""".split()


class Declarations:
    def __init__(
        self,
        code: Sequence[Instruction],
        specialized: Mapping[int, bytes],
        subgroup_size: int,
        fold: Callable[[Declarations, Instruction], Array],
    ) -> None:
        """`code` ends before the first function. `fold` computes an instruction of constants."""
        self._specialized, self._fold, self.subgroup_size = specialized, fold, subgroup_size
        self.types: dict[int, ValueType] = {}
        self.type_of: dict[int, ValueType] = {}  # by the id of a value
        self.constants: dict[int, Array] = {}
        self.undefined: set[int] = set()
        self.pointees: dict[int, Pointee] = {}
        self.variables: list[Instruction] = []
        # Both are keyed by an id, or by (a struct's id, a member's index).
        self.decorations: defaultdict[Any, dict[int, int]] = defaultdict(dict)
        self.names: dict[Any, str] = {}
        self._modes: dict[int, tuple[int, ...]] = {}
        self.entry = 0
        for each in code:
            self.read(each)

    def number(self, constant: int) -> int:
        return int(self.constants[constant][0, 0])

    @property
    def local_size(self) -> tuple[int, ...]:
        for constant, values in self.constants.items():
            if self.decorations[constant].get(Decoration.BUILT_IN) == BuiltIn.WORKGROUP_SIZE:
                return tuple(values[:, 0].tolist())
        ids = self._modes.get(Mode.LOCAL_SIZE_ID)
        return tuple(map(self.number, ids)) if ids else self._modes[Mode.LOCAL_SIZE]

    def pointee(self, pointer: int) -> Pointee:
        """One that no variable or access chain gave is known only by its type."""
        if pointer not in self.pointees:
            storage, target = self.type_of[pointer].facts
            name = self.names.get(pointer, self.names.get(target, ""))
            self.pointees[pointer] = Pointee(self.types[target], name, 0, storage in _PRIVATE)
        return self.pointees[pointer]

    def read(self, each: Instruction) -> None:
        name, operands = each.name, each.operands
        if each.type:
            self.type_of[each.result] = self.types[each.type]
        if name == "OpName":
            self.names[operands[0]] = text_of(operands[1:])
        elif name == "OpMemberName":
            self.names[operands[:2]] = text_of(operands[2:])
        elif name == "OpDecorate":
            self.decorations[operands[0]][operands[1]] = operands[-1]
        elif name == "OpMemberDecorate":
            self.decorations[operands[:2]][operands[2]] = operands[-1]
        elif name == "OpEntryPoint":
            self.entry = self.entry or operands[1]
        elif name in ("OpExecutionMode", "OpExecutionModeId"):
            self._modes[operands[1]] = operands[2:]
        elif name == "OpTypeForwardPointer":
            self.types[operands[0]] = ValueType("Pointer")
        elif name.startswith("OpType"):
            self.types[each.result] = self._type(name.removeprefix("OpType"), each)
        elif name.startswith(("OpConstant", "OpSpecConstant", "OpUndef")):
            self.constants[each.result] = self._constant(each, self.types[each.type])
        elif name == "OpVariable":
            self.variables.append(each)
        elif name not in _IGNORED and not name.startswith("NonSemantic."):
            raise NotSimulated(name)

    def _type(self, kind: str, each: Instruction) -> ValueType:
        operands = each.operands
        stride = self.decorations[each.result].get(Decoration.ARRAY_STRIDE, 0)
        match kind:
            case "Bool":
                return ValueType(kind, BOOL, size=1)
            case "Int":
                return types.whole(operands[0], bool(operands[1]))
            case "Float":
                return types.real(*operands)
            case "Vector" | "Matrix":
                return types.sequence(kind, self.types[operands[0]], operands[1])
            case "Array" | "RuntimeArray":
                length = self.number(operands[1]) if kind == "Array" else 0
                return types.sequence(kind, self.types[operands[0]], length, stride)
            case "Struct":
                return self._struct(each)
            case "Pointer":
                return ValueType(kind, stride=stride, facts=operands)
            case "CooperativeMatrixKHR":
                scope, rows, columns = map(self.number, operands[1:4])
                whole_group = scope == WORKGROUP_SCOPE
                lanes = int(np.prod(self.local_size)) if whole_group else self.subgroup_size
                share = types.sequence(kind, self.types[operands[0]], -(-rows * columns // lanes))
                return replace(share, facts=(rows, columns, lanes))
            case "TensorLayoutNV" | "TensorViewNV":  # see `instructions/tensors.py`
                facts = tuple(map(self.number, operands))
                return ValueType(kind, UINT32, 5 * facts[0] + 1, facts=facts)
            case _ if kind in _OPAQUE:
                return ValueType(kind, facts=operands)
        raise NotSimulated(each.name)

    def _struct(self, each: Instruction) -> ValueType:
        members, offsets, names = [], [], []
        for index, member in enumerate(map(self.types.__getitem__, each.operands)):
            marks = self.decorations[each.result, index]
            if stride := marks.get(Decoration.MATRIX_STRIDE):
                member = types.with_matrix_layout(member, stride, Decoration.ROW_MAJOR in marks)
            members.append(member)
            offsets += [marks[Decoration.OFFSET]] if Decoration.OFFSET in marks else []
            names.append(self.names.get((each.result, index), ""))
        return types.structure(members, offsets, names)

    def _constant(self, each: Instruction, kind: ValueType) -> Array:
        given = self._specialized.get(self.decorations[each.result].get(Decoration.SPEC_ID, -1))
        match each.name.replace("OpSpec", "Op"):
            case "OpConstantTrue" | "OpConstantFalse":
                return np.array([[each.name.endswith("True") if given is None else any(given)]])
            case "OpConstant":
                data = given or bytes_of(each.operands)
                return np.frombuffer(data, kind.dtype, 1).reshape(1, 1)
            case "OpConstantComposite" | "OpConstantCompositeReplicateEXT":
                return self._fold(self, each._replace(name="OpCompositeConstruct"))
            case "OpConstantOp":
                words = (each.type, each.result, *each.operands[1:])
                return self._fold(self, instruction(each.operands[0], words))
            case "OpConstantNull":
                return kind.zeros
            case "OpUndef":
                self.undefined.add(each.result)
                return kind.zeros
        raise NotSimulated(each.name)
