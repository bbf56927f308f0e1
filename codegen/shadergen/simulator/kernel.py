"""A module made ready to run: each instruction becomes a Python function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from shadergen.simulator import flow
from shadergen.simulator.declarations import Declarations
from shadergen.simulator.instructions import fold, operation
from shadergen.simulator.instructions.control import exit_of
from shadergen.simulator.instructions.scope import Scope, at_line
from shadergen.simulator.machine import BasicBlock, Routine
from shadergen.simulator.memory import Pointee
from shadergen.spirv.code import Instruction, Line, decode

_SUBGROUP_CAPABILITIES = {*range(61, 69), 4423, 4431, 6022, 6026}
_SUBGROUP_SCOPE = 3
_SILENT = ("OpNop", "OpSelectionMerge", "OpLoopMerge", "OpAssumeTrueKHR", "NonSemantic.")


def uses_subgroups(code: Sequence[Instruction]) -> bool:
    """A subgroup's barrier takes no capability."""
    scopes = {e.result for e in code if e.name == "OpConstant" and e.operands == (_SUBGROUP_SCOPE,)}
    return any(
        (each.name == "OpCapability" and each.operands[0] in _SUBGROUP_CAPABILITIES)
        or (each.name == "OpControlBarrier" and each.ids[0] in scopes)
        for each in code
    )


class Kernel:
    """Raises NotSimulated for an instruction that is not known, even if it would never run."""

    def __init__(
        self, name: str, spirv: bytes, specialized: Mapping[int, bytes], subgroup_size: int
    ) -> None:
        code = decode(spirv)
        starts = [at for at, each in enumerate(code) if each.name == "OpFunction"]
        self.name, self.subgroup_size = name, subgroup_size if uses_subgroups(code) else 1
        with np.errstate(all="ignore"):
            self.declared = Declarations(code[: starts[0]], specialized, self.subgroup_size, fold)
        self.local_size = self.declared.local_size
        self.private_rows = 0  # of all its local variables
        functions = [code[a:b] for a, b in zip(starts, [*starts[1:], len(code)], strict=True)]
        self._scope = Scope(self.declared, {})
        for function in functions:
            parameters = [each.result for each in function if each.name == "OpFunctionParameter"]
            self._scope.routines[function[0].result] = Routine(parameters, -function[0].result)
            for each in function:
                if each.name == "OpUndef":
                    self.declared.read(each)
                elif each.type:
                    self.declared.type_of[each.result] = self.declared.types[each.type]
        for function in functions:
            self._translate(function)
        self.main = self._scope.routines[self.declared.entry]

    def lines(self) -> tuple[set[Line], set[Line]]:
        """Those that have code, and those that have run."""
        blocks = [block for routine in self._scope.routines.values() for block in routine.blocks]
        ran = {line for block in blocks if block.has_run for line in block.lines}
        return {line for block in blocks for line in block.lines}, ran

    def _translate(self, function: Sequence[Instruction]) -> None:
        declared, own = self.declared, function[0].result
        blocks = flow.split([e for e in function if e.name != "OpFunctionEnd"], own)
        order = flow.in_order(blocks)
        for each in function:
            if each.name == "OpVariable":
                known = declared.pointee(each.result)
                declared.pointees[each.result] = known._replace(root=each.result)
                self.private_rows += known.type.count
            elif each.name in ("OpPhi", "OpFunction"):
                variable = -each.result
                declared.pointees[variable] = Pointee(declared.types[each.type], "", variable, True)
                blocks[order[0]].insert(0, Instruction("OpVariable", 0, variable, (0,)))

        operations = {
            label: [operation(self._scope, e) for e in blocks[label][:-1] if _acts(e)]
            for label in order
        }
        results = {each.result for block in blocks.values() for each in block}
        roots = {
            n: each.root for n, each in declared.pointees.items() if n in results and each.root
        }
        live = flow.live_ids(blocks, order, roots, own)
        places = {label: index for index, label in enumerate(order)}
        for label in order:
            code, last = blocks[label], blocks[label][-1]
            block = BasicBlock(
                operations[label],
                exit_of(self._scope, last, places),
                live[label],
                frozenset(each.result for each in code if each.name != "OpVariable"),
                frozenset(
                    e.line for e in code[:-1] if e.line and e.name != "OpVariable" and _acts(e)
                ),
                at_line(last),
            )
            self._scope.routines[own].blocks.append(block)


def _acts(each: Instruction) -> bool:
    return each.name != "OpUndef" and not each.name.startswith(_SILENT)
