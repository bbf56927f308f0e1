"""The order in which a function's blocks run, and what each may still read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from shadergen.spirv.code import Instruction

Blocks = dict[int, list[Instruction]]  # by label; the first is the entry
EXIT = -1  # the label of the block that every return leads to


def split(code: Sequence[Instruction], returned: int) -> Blocks:
    """With each phi and the returned value as a variable, whose id is the negative of its own."""
    blocks: Blocks = {}
    for each in code:
        if each.name == "OpLabel":
            block = blocks[each.result] = []
        elif each.name == "OpReturnValue":
            block += [_store(returned, each.ids[0], each), _branch(each)]
        elif blocks:
            block.append(_branch(each) if each.name == "OpReturn" else each)
    for block in blocks.values():
        for phi in [each for each in block if each.name == "OpPhi"]:
            block[block.index(phi)] = phi._replace(
                name="OpLoad", operands=(-phi.result,), ids=(-phi.result,)
            )
            for value, parent in zip(phi.ids[::2], phi.ids[1::2], strict=True):
                blocks[parent].insert(-1, _store(phi.result, value, phi))
    return {**blocks, EXIT: [Instruction("OpReturn")]}


def _store(variable: int, value: int, at: Instruction) -> Instruction:
    return Instruction("OpStore", 0, 0, (-variable, value), (-variable, value), at.line)


def _branch(at: Instruction) -> Instruction:
    return Instruction("OpBranch", 0, 0, (EXIT,), (EXIT,), at.line)


def successors(blocks: Blocks, label: int) -> list[int]:
    last = blocks[label][-1]
    words = last.operands if last.name == "OpSwitch" else last.ids  # a case may take two words
    return [word for word in words if word in blocks]


def in_order(blocks: Blocks) -> list[int]:
    """A construct comes before its merge block, and a loop's body before its continue target.

    So if the first block at which lanes wait always runs next, they meet as early as they can.
    """

    def following(label: int) -> list[int]:
        merges = [each.ids for each in blocks[label] if each.name.endswith("Merge")]
        return [*(merges[0] if merges else ()), *reversed(blocks[label][-1].ids)][::-1]

    entry = next(iter(blocks))
    finished, seen, path = [], {entry, EXIT}, [(entry, following(entry))]
    while path:
        rest = path[-1][1]
        if not rest:
            finished.append(path.pop()[0])
        elif (other := rest.pop()) in blocks and other not in seen:
            seen.add(other)
            path.append((other, following(other)))
    return [*reversed(finished), EXIT]


def live_ids(
    blocks: Blocks, order: Sequence[int], roots: Mapping[int, int], returned: int
) -> dict[int, frozenset[int]]:
    """For each block, the values and variables that a lane which enters it may still read.

    `roots` has the variable of each pointer into one of the function's own.
    """
    results = {each.result for block in blocks.values() for each in block} - {0}
    reads: dict[int, set[int]] = {label: set() for label in order}
    sets: dict[int, set[int]] = {label: set() for label in order}
    reads[EXIT].add(-returned)
    for label in order:
        for each in blocks[label]:
            replaced = each.name == "OpStore" and roots.get(each.ids[0]) == each.ids[0]
            used = each.ids[1:] if replaced else each.ids
            used = (*(n for n in used if n in results), *(roots[n] for n in used if n in roots))
            reads[label].update(n for n in used if n not in sets[label])
            sets[label].add(each.ids[0] if replaced else each.result)
    live = {label: frozenset(reads[label]) for label in order}
    after = {label: [n for n in successors(blocks, label) if n in live] for label in order}
    changed = True
    while changed:
        changed = False
        for label in reversed(order):
            new = live[label].union(*(live[other] - sets[label] for other in after[label]))
            changed |= new != live[label]
            live[label] = new
    return live
