"""From one type of number to another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from shadergen.simulator.errors import NotSimulated
from shadergen.simulator.instructions.scope import Computation, Maker
from shadergen.simulator.types import SIGNED, Array, DType, ValueType, signed, unsigned


def bitcast(values: Array, dtype: DType) -> Array:
    if values.itemsize == dtype.itemsize:
        return values.view(dtype)
    return np.ascontiguousarray(values.T).view(dtype).T


def to_real(values: Array, dtype: DType) -> Array:
    """The formats of ml_dtypes do not all convert to each other."""
    own = values.dtype.kind in "iuf" or dtype.kind == "f"
    return (values if own else values.astype(np.float32)).astype(dtype)


def _bitcast(result: ValueType, operands: Sequence[ValueType], _: Sequence[int]) -> Computation:
    if any(0 < each.bits < 8 for each in (result, *operands)):
        raise NotSimulated("OpBitcast of numbers that are smaller than a byte")
    return Computation(lambda values: bitcast(values, result.dtype))


def _bitcast_extract(result: ValueType, *_: object) -> Computation:
    def compute(base: Array, offset: Array) -> Array:
        bits = unsigned(base).astype(np.uint64) >> offset & np.uint64((1 << result.bits) - 1)
        return np.asarray(bits.astype(f"u{result.dtype.itemsize}").view(result.dtype))

    return Computation(compute)


def _to_whole(is_signed: bool) -> Maker:
    def make(result: ValueType, *_: object) -> Computation:
        dtype = SIGNED[result.dtype.itemsize] if is_signed else result.dtype
        least, end = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max + 1)

        def does_not_fit(values: Array) -> Array:
            whole = np.trunc(values.astype(np.float64))
            return np.asarray(~((whole >= least) & (whole < end)))

        return Computation(
            lambda values: unsigned(values.astype(np.float64).astype(dtype)),
            does_not_fit,
            f"a float that {dtype} cannot hold",
        )

    return make


def _quantize(values: Array) -> Array:
    halves = values.astype(np.float16).astype(values.dtype)
    return np.where(abs(halves) < 2.0**-14, halves * 0, halves)


def _cast(result: ValueType, *_: object) -> Computation:
    return Computation(lambda values: to_real(values, result.dtype))


def _cast_signed(result: ValueType, *_: object) -> Computation:
    return Computation(lambda values: signed(values).astype(result.dtype))


TYPED: dict[str, Maker] = {
    "OpBitcast": _bitcast,
    "OpBitcastExtractEXT": _bitcast_extract,
    "OpConvertFToS": _to_whole(is_signed=True),
    "OpConvertFToU": _to_whole(is_signed=False),
    "OpConvertSToF": _cast_signed,
    "OpSConvert": _cast_signed,
    "OpQuantizeToF16": lambda *_: Computation(_quantize),
    **dict.fromkeys(("OpConvertUToF", "OpUConvert", "OpFConvert"), _cast),
    **dict.fromkeys(
        ("OpConvertUToPtr", "OpConvertPtrToU", "OpCooperativeMatrixConvertUseEXT"), _cast
    ),
}
