"""What the active lanes of a subgroup compute together."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.simulator.checks.marks import fit
from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.grid import ballot
from shadergen.simulator.instructions.arithmetic import bits_of
from shadergen.simulator.instructions.scope import Effect, Scope, at_line
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.types import Array, signed, unsigned
from shadergen.spirv.code import Instruction

_REDUCE, _INCLUSIVE, _EXCLUSIVE, _CLUSTERED = range(4)
_PREFIX = "OpGroupNonUniform"


def _full(machine: Machine, values: Array) -> Array:
    return np.broadcast_to(values, (len(values), machine.width))


def _own(machine: Machine) -> Array:
    """Each lane's place in its subgroup."""
    return np.arange(machine.width) % machine.grid.subgroup_size


def _first(machine: Machine) -> Array:
    size = machine.grid.subgroup_size
    return np.asarray(machine.mask.reshape(-1, size).argmax(axis=1).repeat(size))


def _combine(
    machine: Machine, values: Array, function: Any, identity: Any, how: int, size: int = 0
) -> Array:
    size = size or machine.grid.subgroup_size
    runs = np.where(machine.mask, values, np.array(identity).astype(values.dtype))
    runs = runs.reshape(len(values), -1, size)
    if how in (_REDUCE, _CLUSTERED):
        runs = function.reduce(runs, axis=2, dtype=runs.dtype, keepdims=True).repeat(size, axis=2)
    else:
        runs = function.accumulate(runs, axis=2, dtype=runs.dtype)
        if how == _EXCLUSIVE:
            runs = np.roll(runs, 1, axis=2)
            runs[..., 0] = np.array(identity).astype(values.dtype)
    return np.asarray(runs.reshape(len(values), -1))


def _extreme(values: Array, highest: bool) -> Any:
    if values.dtype.kind in "iu":
        return np.iinfo(values.dtype).max if highest else np.iinfo(values.dtype).min
    return np.inf if highest else -np.inf


def _arithmetic(function: np.ufunc, is_signed: bool = False) -> Effect:
    def make(scope: Scope, each: Instruction) -> Action:
        how, operand = each.operands[1:3]
        if how > _CLUSTERED:
            raise NotSimulated(f"{each.name} with partitions")
        cluster = scope.declared.number(each.operands[3]) if how == _CLUSTERED else 0
        size = min(cluster, scope.declared.subgroup_size)
        deed = f"computes an undefined result{at_line(each)} (a cluster beyond the subgroup)"

        def run(machine: Machine) -> None:
            values, marks = machine.get(operand)
            values = signed(values) if is_signed else values
            identity = function.identity
            if identity is None:
                identity = _extreme(values, highest=function in (np.minimum, np.fmin))
            values = _combine(machine, values, function, identity, how, size)
            marks = None if marks is None else _combine(machine, marks, np.maximum, 0, how, size)
            machine.set(each.result, unsigned(values) if is_signed else values, marks)
            machine.mark(each.result, np.array([[cluster > size]]), deed)

        return run

    return make


def _exchange(source: Callable[..., Array]) -> Effect:
    """`source` gives the place in the subgroup from which each lane takes the value."""

    def make(scope: Scope, each: Instruction) -> Action:
        operand, *rest = each.ids[1:]
        why = "a value from an invocation that is inactive, or beyond the subgroup"
        deed = f"computes an undefined result{at_line(each)} ({why})"

        def run(machine: Machine) -> None:
            for n in rest:
                machine.require_set(n, f"that becomes an index{at_line(each)}")
            own = _own(machine)
            place = source(machine, own, *(machine.values[n][0].astype(np.int64) for n in rest))
            inside = (place >= 0) & (place < machine.grid.subgroup_size)
            lanes = np.arange(machine.width) + np.where(inside, place - own, 0)
            values, marks = machine.get(operand)
            marks = None if marks is None else _full(machine, marks)[:, lanes]
            machine.set(each.result, _full(machine, values)[:, lanes], marks)
            machine.mark(each.result, ~(inside & machine.mask[lanes])[None], deed)

        return run

    return make


def _rotate(machine: Machine, own: Array, delta: Array, cluster: Any = None) -> Array:
    size = machine.grid.subgroup_size if cluster is None else cluster
    return np.asarray(own - own % size + (own + delta) % size)


def _together(compute: Callable[..., Array], of_all: bool = False) -> Effect:
    """`of_all`: the result depends on the operands of the other lanes too."""

    def make(scope: Scope, each: Instruction) -> Action:
        result, operands = scope.declared.types[each.type], each.ids[1:]
        numbers = each.operands[1 : len(each.operands) - len(operands)]

        def run(machine: Machine) -> None:
            values = compute(machine, *numbers, *(machine.values[n] for n in operands))
            marks = next((machine.marks[n] for n in operands if n in machine.marks), None)
            if marks is not None:
                marks = _combine(machine, marks, np.maximum, 0, _REDUCE) if of_all else marks
                marks = fit(fit(marks, 1), result.count)
            machine.set(each.result, values.astype(result.dtype), marks)

        return run

    return make


def _all(machine: Machine, flags: Array) -> Array:
    return _combine(machine, flags, np.logical_and, True, _REDUCE)


def _all_equal(machine: Machine, values: Array) -> Array:
    first = _full(machine, values)[:, np.arange(machine.width) - _own(machine) + _first(machine)]
    return _all(machine, (values == first).all(axis=0, keepdims=True))


def _ballot(machine: Machine, flags: Array) -> Array:
    size = machine.grid.subgroup_size
    return ballot((flags[0] & machine.mask).reshape(-1, size).T).repeat(size, axis=1)


def _votes(machine: Machine, words: Array) -> Array:
    """A mask as a row for each lane of the subgroup."""
    size = machine.grid.subgroup_size
    bits = bits_of(words[: -(-size // 32)]).transpose(1, 0, 2)
    return _full(machine, bits.reshape(-1, words.shape[1])[:size].astype(bool))


def _vote_of(machine: Machine, words: Array, index: Array) -> Array:
    votes = _votes(machine, words)
    return np.asarray(votes[index % len(votes), np.arange(machine.width)])


def _count(machine: Machine, how: int, words: Array) -> Array:
    votes = _votes(machine, words)
    if how != _REDUCE:
        votes = votes & (np.c_[: len(votes)] < _own(machine) + (how == _INCLUSIVE))
    return np.asarray(votes.sum(axis=0, keepdims=True))


def _highest(machine: Machine, words: Array) -> Array:
    votes = _votes(machine, words)
    return np.asarray(len(votes) - 1 - votes[::-1].argmax(axis=0)[None])


_EFFECTS: dict[str, Effect] = {
    **{f"{kind}Add": _arithmetic(np.add) for kind in "IF"},
    **{f"{kind}Mul": _arithmetic(np.multiply) for kind in "IF"},
    "FMin": _arithmetic(np.fmin),
    "FMax": _arithmetic(np.fmax),
    **{f"{kind}Min": _arithmetic(np.minimum, kind == "S") for kind in "SU"},
    **{f"{kind}Max": _arithmetic(np.maximum, kind == "S") for kind in "SU"},
    **{
        f"{kind}{name}": _arithmetic(getattr(np, f"{kind}_{name}".lower()))
        for kind in ("Bitwise", "Logical")
        for name in ("And", "Or", "Xor")
    },
    "Broadcast": _exchange(lambda _, own, index: index),
    "BroadcastFirst": _exchange(lambda machine, own: _first(machine)),
    "Shuffle": _exchange(lambda _, own, index: index),
    "ShuffleXor": _exchange(lambda _, own, bits: own ^ bits),
    "ShuffleUp": _exchange(lambda _, own, delta: own - delta),
    "ShuffleDown": _exchange(lambda _, own, delta: own + delta),
    "QuadBroadcast": _exchange(lambda _, own, index: np.where(index < 4, own & ~3 | index, -1)),
    "QuadSwap": _exchange(lambda _, own, direction: own ^ (direction + 1)),
    "RotateKHR": _exchange(_rotate),
    "Elect": _together(lambda machine: (_own(machine) == _first(machine))[None]),
    "All": _together(_all, of_all=True),
    "Any": _together(lambda machine, flags: ~_all(machine, ~flags), of_all=True),
    "AllEqual": _together(_all_equal, of_all=True),
    "Ballot": _together(_ballot, of_all=True),
    "InverseBallot": _together(lambda m, words: _vote_of(m, words, _own(m)[None])),
    "BallotBitExtract": _together(_vote_of),
    "BallotBitCount": _together(_count),
    "BallotFindLSB": _together(lambda m, words: _votes(m, words).argmax(axis=0)[None]),
    "BallotFindMSB": _together(_highest),
}
EFFECTS = {_PREFIX + name: effect for name, effect in _EFFECTS.items()}
