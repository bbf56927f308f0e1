"""Arrays that a specialization constant can lengthen into whatever follows them.

The compiler fixes every offset and stride by the constants' defaults, and no driver moves them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.diagnostics import Diagnostic, Location
from shadergen.model.jobs import Job
from shadergen.model.terms import Term
from shadergen.registry.interface import Interface
from shadergen.spirv.codes import Decoration, Opcode
from shadergen.spirv.layout import Json
from shadergen.spirv.memory import TypeSizes
from shadergen.spirv.module import Module

_WITH_LENGTH = (Opcode.ARRAY, Opcode.LONG_VECTOR)


def array_bounds(module: Module) -> list[Json]:
    """In the JSON form of `ArrayBound`."""
    types = list(module.types.items())
    lengths = (parts[1] for _, (op, parts) in types if op in _WITH_LENGTH)
    if all(module.constants[length][0] == Opcode.CONSTANT for length in lengths):  # most modules
        return []
    sizes = TypeSizes(module)
    return [
        {"name": _array_in(module, (struct, index), member), "formula": formula, "most": most}
        for struct, (op, members) in types
        if op == Opcode.STRUCT and Decoration.OFFSET in module.decorations[struct, 0]
        for index, member in enumerate(members)
        for size, most in _bounds(module, sizes, struct, index)
        if (formula := size.formula())
    ]


def _bounds(
    module: Module, sizes: TypeSizes, struct: int, index: int
) -> Iterator[tuple[Term, int]]:
    """A member must end before the next one, and each of its elements before the next."""
    members = module.types[struct][1]
    offsets = [module.decorations[struct, at][Decoration.OFFSET] for at in range(len(members))]
    type_id = members[index]
    if later := [offset for offset in offsets if offset > offsets[index]]:
        size = sizes.explicit(type_id)
        # In the scalar layout, the next member may start in the last element's padding.
        yield size, max(size.value, min(later) - offsets[index])
    while stride := module.decorations[type_id].get(Decoration.ARRAY_STRIDE):
        op, parts = module.types[type_id]
        if op not in (Opcode.ARRAY, Opcode.RUNTIME_ARRAY):  # a pointer may have a stride too
            break
        type_id = parts[0]
        yield sizes.explicit(type_id), stride


def _array_in(module: Module, member: tuple[int, int], type_id: int) -> str:
    """The name of a member that grows, or of the one inside it that makes it grow."""
    op, parts = module.types[type_id]
    if op in _WITH_LENGTH and module.term(parts[1]).step:
        return f"{module.name(member[0])}.{module.name(member)}"
    if op in (Opcode.ARRAY, Opcode.RUNTIME_ARRAY):
        return _array_in(module, member, parts[0])
    inner = enumerate(parts) if op == Opcode.STRUCT else ()
    return next(filter(None, (_array_in(module, (type_id, at), each) for at, each in inner)), "")


def overlap_warnings(interface: Interface, job: Job) -> list[Diagnostic]:
    warnings = []
    for bound in interface.array_bounds:
        ids = set(map(int, re.findall(r"spec \d+ (\d+)", bound.formula)))
        names = (c.name or f"of id {c.id}" for c in interface.spec_constants if c.id in ids)
        message = (
            f"the specialization constant {' or '.join(names)} can make the array '{bound.name}' "
            "overlap what follows it, whose offset is fixed"
        )
        hint = "give the array a fixed length, or make it the last member of the block itself"
        where = _declaration(bound.name, job)
        warnings.append(Diagnostic(message, where, hint, severity="warning"))
    return list(dict.fromkeys(warnings))


def _declaration(array: str, job: Job) -> Location:
    """SPIR-V has no lines for types, so this is the first text that looks like it."""
    struct, _, member = map(re.escape, array.partition("."))
    pattern = re.compile(rf"\b{struct}\s*{{[^}}]*?\b{member}\b")
    for file in (job.source, *job.headers):
        if match := pattern.search(file.text):
            return file.locate(file.text.count("\n", 0, match.end()) + 1)
    return job.source.locate(1)
