"""Arithmetic, comparisons, logic and bits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shadergen.simulator.instructions.scope import Computation, Function, Maker, on_signed
from shadergen.simulator.types import Array, ValueType, signed, stack, unsigned

_BY_ZERO = "a division by zero"
_RELATIONS: dict[str, Any] = {
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "LessThan": np.less,
    "LessThanEqual": np.less_equal,
    "GreaterThan": np.greater,
    "GreaterThanEqual": np.greater_equal,
}


def _decided_by(absorbing: int) -> Callable[[Sequence[Array], Sequence[Array]], Array]:
    """One sound operand of this value gives the result, whatever the other is."""

    def spread(values: Sequence[Array], marks: Sequence[Array]) -> Array:
        a, b = (
            (value == absorbing) & (mark == 0) for value, mark in zip(values, marks, strict=True)
        )
        return np.where(a | b, 0, np.maximum(*marks))

    return spread


def _shift(function: Function) -> Computation:
    return Computation(
        lambda base, by: function(base, by.astype(base.dtype, copy=False)),
        lambda base, by: by >= 8 * base.itemsize,
        "a shift by the width or more",
    )


def _remainder(function: Function) -> Computation:
    return Computation(
        on_signed(function),
        lambda a, b: (signed(a) < 0) | (signed(b) <= 0),
        "% with a negative number, or by zero",
    )


def bits_of(values: Array) -> Array:
    """Along a new first axis, the lowest first."""
    shifts = np.arange(8 * values.itemsize, dtype=values.dtype)[:, None, None]
    return np.asarray(values >> shifts & 1)


def _bit_reverse(values: Array) -> Array:
    shifts = np.arange(8 * values.itemsize, dtype=values.dtype)[::-1, None, None]
    return np.asarray((bits_of(values) << shifts).sum(axis=0, dtype=values.dtype))


def _field(base: Array, offset: Array, count: Array) -> tuple[Array, Array]:
    """Its offset, and `count` ones, in the dtype of the base."""
    ones = np.full((1, 1), np.iinfo(base.dtype).max, base.dtype)
    return offset.astype(base.dtype), ~(ones << count.astype(base.dtype))


def _extract(base: Array, offset: Array, count: Array) -> Array:
    shift, ones = _field(base, offset, count)
    return np.asarray(base >> shift & ones)


def _extract_signed(base: Array, offset: Array, count: Array) -> Array:
    ones = _field(base, offset, count)[1]
    sign = ones ^ ones >> 1
    return np.asarray((_extract(base, offset, count) ^ sign) - sign)


def _insert(base: Array, bits: Array, offset: Array, count: Array) -> Array:
    shift, ones = _field(base, offset, count)
    return np.asarray(base & ~(ones << shift) | (bits & ones) << shift)


def _bit_field(function: Function, spread: Any = None) -> Computation:
    def too_wide(base: Array, *rest: Array) -> Array:
        return np.asarray(rest[-2].astype(np.float64) + rest[-1] > 8 * base.itemsize)

    return Computation(function, too_wide, "a bit field that passes the width", spread)


def _wide_product(a: Array, b: Array) -> Array:
    """The low halves, and then the high ones."""
    wide = np.dtype(f"{a.dtype.kind}8") if a.itemsize < 8 else object
    high = (a.astype(wide) * b.astype(wide)) >> 8 * a.itemsize
    return stack([a * b, high.astype(a.dtype)])


def dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(axis=0, keepdims=True))


def columns(matrix: Array, count: int) -> Array:
    return matrix.reshape(count, -1, matrix.shape[1])


def _product(inner: Callable[[Sequence[ValueType]], int]) -> Maker:
    """Both operands as matrices, of which the left has `inner` columns."""

    def make(result: ValueType, operands: Sequence[ValueType], _: Sequence[int]) -> Computation:
        depth = inner(operands)

        def compute(a: Array, b: Array) -> Array:
            terms = columns(a, depth)[None] * columns(b, len(b) // depth)[:, :, None]
            return np.asarray(terms.sum(axis=1).reshape(result.count, -1))

        return Computation(compute)

    return make


def _whole_dot(signs: tuple[bool, bool]) -> Maker:
    def make(result: ValueType, _: Sequence[ValueType], packed: Sequence[int]) -> Computation:
        def numbers(values: Array, is_signed: bool) -> Array:
            if packed:
                values = (values >> np.array([[0], [8], [16], [24]], np.uint32)).astype(np.uint8)
            exact = np.int64 if max(values.itemsize * 2, result.size) < 8 else object
            return (signed(values) if is_signed else values).astype(exact)

        def compute(a: Array, b: Array, start: Array | None = None) -> Array:
            total = dot(numbers(a, signs[0]), numbers(b, signs[1]))
            if start is not None:
                start = signed(start) if signs[0] else start
                limits = np.iinfo(start.dtype)
                total = np.clip(total + start.astype(total.dtype), limits.min, limits.max)
            return np.asarray(total & (1 << result.bits) - 1).astype(result.dtype)

        return Computation(compute)

    return make


def _mixed_dot(result: ValueType, *_: object) -> Computation:
    return Computation(
        lambda a, b, start: (dot(a.astype("f4"), b.astype("f4")) + start).astype(result.dtype)
    )


def _comparisons() -> dict[str, Computation]:
    def unordered(a: Array, b: Array) -> Array:
        return np.asarray((a != a) | (b != b))

    def or_unordered(relation: Function) -> Function:
        return lambda a, b: relation(a, b) | unordered(a, b)

    table: dict[str, Function] = {}
    for name, relation in _RELATIONS.items():
        table[f"OpFOrd{name}"], table[f"OpFUnord{name}"] = relation, or_unordered(relation)
        if name in ("Equal", "NotEqual"):
            table[f"OpI{name}"] = table[f"OpLogical{name}"] = relation
        else:
            table[f"OpU{name}"], table[f"OpS{name}"] = relation, on_signed(relation)
    table["OpFOrdNotEqual"] = lambda a, b: (a != b) & ~unordered(a, b)
    return {name: Computation(function) for name, function in table.items()}


_ALWAYS_DEFINED: dict[str, Any] = {
    "OpIAdd": np.add,
    "OpISub": np.subtract,
    "OpSNegate": np.negative,
    "OpFAdd": np.add,
    "OpFSub": np.subtract,
    "OpFMul": np.multiply,
    "OpFDiv": np.divide,
    "OpFRem": np.fmod,
    "OpFMod": np.mod,
    "OpFNegate": np.negative,
    "OpFmaKHR": lambda a, b, c: a * b + c,
    "OpVectorTimesScalar": np.multiply,
    "OpMatrixTimesScalar": np.multiply,
    "OpDot": dot,
    "OpIAddCarry": lambda a, b: stack([a + b, (a + b < a).astype(a.dtype)]),
    "OpISubBorrow": lambda a, b: stack([a - b, (a < b).astype(a.dtype)]),
    "OpUMulExtended": _wide_product,
    "OpSMulExtended": on_signed(_wide_product),
    "OpBitwiseOr": np.bitwise_or,
    "OpBitwiseXor": np.bitwise_xor,
    "OpNot": np.invert,
    "OpBitReverse": _bit_reverse,
    "OpLogicalNot": np.logical_not,
    "OpAny": lambda a: a.any(axis=0, keepdims=True),
    "OpAll": lambda a: a.all(axis=0, keepdims=True),
    "OpIsNan": np.isnan,
    "OpIsInf": np.isinf,
}

PLAIN = {
    **{name: Computation(function) for name, function in _ALWAYS_DEFINED.items()},
    **_comparisons(),
    "OpIMul": Computation(np.multiply, spread=_decided_by(0)),
    "OpBitwiseAnd": Computation(np.bitwise_and, spread=_decided_by(0)),
    "OpLogicalAnd": Computation(np.logical_and, spread=_decided_by(False)),
    "OpLogicalOr": Computation(np.logical_or, spread=_decided_by(True)),
    "OpUDiv": Computation(np.floor_divide, lambda _, b: np.logical_not(b), _BY_ZERO),
    "OpUMod": Computation(np.remainder, lambda _, b: np.logical_not(b), _BY_ZERO),
    "OpSDiv": Computation(
        on_signed(lambda a, b: (a - np.fmod(a, b)) // b), lambda _, b: np.logical_not(b), _BY_ZERO
    ),
    "OpSRem": _remainder(np.fmod),
    "OpSMod": _remainder(np.remainder),
    "OpShiftLeftLogical": _shift(operator.lshift),
    "OpShiftRightLogical": _shift(operator.rshift),
    "OpShiftRightArithmetic": _shift(lambda base, by: unsigned(signed(base) >> signed(by))),
    "OpBitFieldUExtract": _bit_field(_extract),
    "OpBitFieldSExtract": _bit_field(_extract_signed),
    # A word is often filled field by field, and marks are not kept for single bits.
    "OpBitFieldInsert": _bit_field(
        _insert, lambda _, marks: np.maximum(marks[1], np.maximum(marks[2], marks[3]))
    ),
}

TYPED: dict[str, Maker] = {
    "OpBitCount": lambda result, *_: Computation(
        lambda values: bits_of(values).sum(axis=0).astype(result.dtype)
    ),
    "OpMatrixTimesVector": _product(lambda operands: operands[0].length),
    "OpMatrixTimesMatrix": _product(lambda operands: operands[0].length),
    "OpVectorTimesMatrix": _product(lambda operands: operands[0].length),
    "OpOuterProduct": _product(lambda _: 1),
    **{
        f"Op{prefix}Dot{ending}": _whole_dot(signs)
        for prefix, signs in {"S": (True, True), "U": (False, False), "SU": (True, False)}.items()
        for ending in ("", "AccSat")
    },
    **{f"OpFDot{form}VALVE": _mixed_dot for form in ("2MixAcc32", "2MixAcc16", "4MixAcc32")},
}
